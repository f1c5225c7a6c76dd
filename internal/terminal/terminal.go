//go:build linux

// Package terminal has the job-control operations that the standard library
// lacks.
package terminal

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// OpenControlling opens the process's controlling terminal, if it has one.
func OpenControlling() (fd int, err error) {
	return unix.Open("/dev/tty", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
}

// Is reports whether fd is a terminal.
func Is(fd int) bool {
	_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	return err == nil
}

// Foreground returns the foreground process group of the controlling terminal fd.
func Foreground(fd int) (int, error) {
	group, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP)
	return int(group), err
}

// SetForeground gives the terminal to a process group. It works from the
// background, where the kernel would otherwise answer with SIGTTOU.
func SetForeground(fd, group int) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var block, old unix.Sigset_t
	block.Val[0] = 1 << (unix.SIGTTOU - 1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &block, &old); err != nil {
		return err
	}
	err := unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, group)
	return errors.Join(err, unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil))
}

// An Action is the kernel's record of what a signal does. The zero Action is
// the signal's default.
type Action struct {
	handler uintptr
	_       [3]uint64 // flags, restorer and mask
}

// Ignores reports whether the action is SIG_IGN.
func (a Action) Ignores() bool { return a.handler == 1 }

// SwapAction sets a signal's action behind the back of the Go runtime, which
// offers no way back to the default, and returns the previous one.
func SwapAction(sig unix.Signal, action Action) (old Action, err error) {
	const maskSize = 8
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(&action)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	if errno != 0 {
		return old, errno
	}
	return old, nil
}

// Raise lets sig have its default effect on this process, and with group on the
// rest of its process group. After a stop, it returns once the process goes on.
func Raise(sig unix.Signal, group bool) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// While the others are signalled this process ignores it, and then it
	// signals its own thread, because only that takes effect before returning.
	old, err := SwapAction(sig, Action{handler: 1})
	if err != nil {
		return err
	}
	if group {
		err = unix.Kill(0, sig)
	}
	_, errDefault := SwapAction(sig, Action{})
	errRaise := unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
	_, errRestore := SwapAction(sig, old)
	return errors.Join(err, errDefault, errRaise, errRestore)
}
