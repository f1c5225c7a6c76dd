package seccomp

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Install adds p to the filters of the calling thread, for good. Threads and
// processes that it starts afterwards inherit them, and no other is affected.
// The caller must have locked its goroutine to the thread and set no_new_privs.
func (p Program) Install() error {
	if err := p.checkSize(); err != nil {
		return fmt.Errorf("install seccomp filter: %w", err)
	}
	program := unix.SockFprog{
		Len:    uint16(p.len()),
		Filter: (*unix.SockFilter)(unsafe.Pointer(unsafe.StringData(string(p)))),
	}
	// No flags. SECCOMP_FILTER_FLAG_SPEC_ALLOW would opt untrusted code out of
	// the speculation mitigations that the host applies to filtered processes.
	_, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("install seccomp filter: %w", errno)
	}
	return nil
}
