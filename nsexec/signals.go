//go:build linux

package nsexec

import (
	"github.com/jail/jail/internal/terminal"
	"golang.org/x/sys/unix"
)

// shedSignalHandlers removes the handlers of the Go runtime, most of which end
// the program. The kernel drops a signal that is sent to PID 1 from inside its
// namespace only if there is no handler for it.
func shedSignalHandlers() error {
	const lastSignal = 64
	for sig := unix.Signal(1); sig <= lastSignal; sig++ {
		switch sig {
		case unix.SIGKILL, unix.SIGSTOP:
			continue
		case unix.SIGURG: // the runtime preempts with it, and takes no harm from it
			continue
		}
		old, err := terminal.SwapAction(sig, terminal.Action{})
		// What the caller ignores, as nohup does, the command must ignore too.
		if err == nil && old.Ignores() && sig != unix.SIGCHLD {
			_, err = terminal.SwapAction(sig, old)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
