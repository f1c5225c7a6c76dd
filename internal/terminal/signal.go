//go:build linux

package terminal

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An Action is the kernel's record of what a signal does. The zero Action is
// the signal's default.
type Action struct {
	handler uintptr
	_       [3]uint64 // flags, restorer and mask
}

// Ignores reports whether the action is SIG_IGN.
func (a Action) Ignores() bool { return a.handler == 1 }

// Catches reports whether the action is a handler.
func (a Action) Catches() bool { return a.handler > 1 }

// CurrentAction returns a signal's action. Package signal does not know that a
// stop signal was ignored when the program started.
func CurrentAction(sig unix.Signal) (Action, error) { return sigaction(sig, nil) }

// SwapAction sets a signal's action behind the back of the Go runtime, which
// offers no way back to the default, and returns the previous one.
func SwapAction(sig unix.Signal, action Action) (old Action, err error) {
	return sigaction(sig, &action)
}

func sigaction(sig unix.Signal, action *Action) (old Action, err error) {
	const maskSize = 8
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	if errno != 0 {
		return old, errno
	}
	return old, nil
}

// Raise lets sig have its default effect on this process, and with group on the
// rest of its process group. After a stop, it returns once the process goes on.
func Raise(sig unix.Signal, group bool) error {
	old, err := SwapAction(sig, Action{})
	if err != nil {
		return err
	}
	// Only a signal to this thread is sure to act before Raise returns. It is
	// pending before the others hear of it, so a SIGCONT in answer cancels it.
	err = withBlocked(sig, func() error {
		if err := unix.Tgkill(unix.Getpid(), unix.Gettid(), sig); err != nil || !group {
			return err
		}
		return unix.Kill(0, sig)
	})
	_, errRestore := SwapAction(sig, old)
	return errors.Join(err, errRestore)
}

// withBlocked calls do on a thread that has sig blocked.
func withBlocked(sig unix.Signal, do func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var block, old unix.Sigset_t
	block.Val[0] = 1 << (sig - 1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &block, &old); err != nil {
		return err
	}
	err := do()
	return errors.Join(err, unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil))
}
