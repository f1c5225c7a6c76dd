package seccomp

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Install adds p to the filters of the calling thread, for good. Threads and
// processes that it starts afterwards inherit them, and no other is affected.
// The caller must have locked its goroutine to the thread and set no_new_privs.
func (p Program) Install() error {
	// No flags. SECCOMP_FILTER_FLAG_SPEC_ALLOW would opt untrusted code out of
	// the speculation mitigations that the host applies to filtered processes.
	_, err := p.install(0)
	return err
}

// InstallWithListener is [Program.Install] for a filter that notifies. It
// returns the descriptor on which it does.
func (p Program) InstallWithListener() (fd int, err error) {
	const listen = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	// From Linux 5.19, a signal need not interrupt a call that the listener is looking at.
	if fd, err = p.install(listen | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV); errors.Is(err, unix.EINVAL) {
		return p.install(listen)
	}
	return fd, err
}

func (p Program) install(flags uintptr) (int, error) {
	if err := p.checkSize(); err != nil {
		return 0, fmt.Errorf("install seccomp filter: %w", err)
	}
	program := unix.SockFprog{
		Len:    uint16(p.len()),
		Filter: (*unix.SockFilter)(unsafe.Pointer(unsafe.StringData(string(p)))),
	}
	result, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, fmt.Errorf("install seccomp filter: %w", errno)
	}
	return int(result), nil
}
