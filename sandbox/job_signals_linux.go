package sandbox

import (
	"os/signal"
	"sync"
	"syscall"

	"github.com/jail/jail/internal/terminal"
	"golang.org/x/sys/unix"
)

// listen starts catching signals. What the caller ignores, as under nohup, the
// jail's first process has to inherit, so this comes after that is started.
func (j *job) listen() {
	if j == nil {
		return
	}
	for _, sig := range forwarded {
		if !signal.Ignored(sig) {
			signal.Notify(j.signals, sig)
		}
	}
	for _, sig := range stops {
		if !j.before[sig].Ignores() {
			signal.Notify(j.signals, sig)
		}
	}
}

// unlistening is held while a job gives the signals back. That takes two thread
// switches for each, so unless the terminal was lent it is not waited for.
var unlistening sync.Mutex

func (j *job) unlisten() {
	if j == nil {
		return
	}
	if unlistening.Lock(); j.lentOnce {
		j.giveSignalsBack()
	} else {
		go j.giveSignalsBack()
	}
}

func (j *job) giveSignalsBack() {
	defer unlistening.Unlock()
	signal.Stop(j.signals)
	for sig, action := range j.before {
		if !action.Catches() {
			// The runtime would keep its handler, and the caller could never be
			// stopped again. Only Ignore makes it let go.
			signal.Ignore(sig)
			_, _ = terminal.SwapAction(sig, action)
		}
	}
	// A pager may have been stopped just before the terminal came back.
	for len(j.signals) > 0 {
		if sig, _ := (<-j.signals).(syscall.Signal); j.lentOnce && asksForTerminal(sig) {
			_ = unix.Kill(0, unix.SIGCONT)
		}
	}
}
