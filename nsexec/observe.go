//go:build linux

package nsexec

import (
	"errors"
	"unsafe"

	"github.com/jail/jail/seccomp"
	"golang.org/x/sys/unix"
)

// Listener hands over the descriptor on which the plan's Observed filter
// notifies, once. No command can start until the caller answers on it. When it
// is closed, every call that would notify fails with ENOSYS.
func (j *Jail) Listener() (fd int, err error) {
	reply, err := j.call(&message{op: opListener}, nil)
	if err != nil {
		return NoFile, err
	}
	return reply.files[0], nil
}

// handOverListener keeps no copy, with which calls would hang if the host died.
func (s *stage) handOverListener(request *message) {
	if len(s.listener) == 0 {
		s.reply(request, &message{}, errors.New("the jail has no listener"))
		return
	}
	s.reply(request, &message{files: s.listener}, nil)
	closeFiles(s.listener)
	s.listener = nil
}

// observe installs a filter that notifies, if there is one. It runs on the
// confined thread, which must name no path until the host has the listener.
func (s *stage) observe(filter seccomp.Program) error {
	if filter == "" {
		return nil
	}
	program := unix.SockFprog{
		Len:    uint16(len(filter) / unix.SizeofSockFilter),
		Filter: (*unix.SockFilter)(unsafe.Pointer(unsafe.StringData(string(filter)))),
	}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		fd, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
			unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|flags, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	// From Linux 5.19, a signal need not interrupt a call that the host is looking at.
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL {
		fd, errno = install(0)
	}
	if errno != 0 {
		return failed(StepObserve, "", errno)
	}
	s.listener = []int{int(fd)}
	return nil
}
