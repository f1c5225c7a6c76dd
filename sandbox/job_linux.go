package sandbox

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/jail/jail/internal/terminal"
	"github.com/jail/jail/nsexec"
	"golang.org/x/sys/unix"
)

// A job makes a command behave as if it were the calling process.
//
// The command has a process group of its own, or kill(0) would reach the host.
// But a terminal serves one group at a time, and the caller's may have other
// members, such as a pager. So the terminal goes to whichever group asks for it
// by being stopped, and signals that reach the caller's group are passed on.
//
// Errors from the terminal and from sending signals are passed over: they mean
// that it has hung up or that the command has ended, and its status will tell.
// The methods of a nil job do nothing.
type job struct {
	tty     int // the controlling terminal, or nsexec.NoFile
	signals chan os.Signal
	process *nsexec.Process

	wants    bool // the command is to have the terminal whenever the caller could
	holds    bool // it has been given it
	stopping bool // it has been sent a stop signal that was meant for the caller

	quit, followed chan struct{}
	ending         sync.Once
}

var forwarded = [...]syscall.Signal{
	unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM,
	unix.SIGWINCH, unix.SIGTSTP, unix.SIGCONT, unix.SIGTTIN, unix.SIGTTOU,
}

func newJob(files []int) *job {
	j := &job{tty: nsexec.NoFile, signals: make(chan os.Signal, 32), quit: make(chan struct{})}
	if tty, err := terminal.OpenControlling(); err == nil {
		j.tty = tty
	}
	// Alone in its group, the caller has nobody to share the terminal with.
	j.wants = j.hasTerminal() && unix.Getpgrp() == os.Getpid() && !slices.ContainsFunc(files[:3], isPipe)
	return j
}

func isPipe(fd int) bool {
	var st unix.Stat_t
	return unix.Fstat(fd, &st) == nil && (st.Mode&unix.S_IFMT == unix.S_IFIFO || st.Mode&unix.S_IFMT == unix.S_IFSOCK)
}

func (j *job) hasTerminal() bool { return j != nil && j.tty != nsexec.NoFile }

// inFront reports whether the caller's group has the terminal.
func (j *job) inFront() bool {
	group, err := terminal.Foreground(j.tty)
	return err == nil && group == unix.Getpgrp()
}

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
}

func (j *job) unlisten() {
	if j != nil {
		signal.Stop(j.signals)
	}
}

func (j *job) session() nsexec.Session {
	if j == nil {
		return nsexec.Detached
	}
	if j.holds = j.wants && j.inFront(); j.holds {
		return nsexec.Foreground
	}
	return nsexec.Background
}

func (j *job) follow(p *nsexec.Process) {
	if j == nil {
		return
	}
	j.process, j.followed = p, make(chan struct{})
	go func() {
		defer close(j.followed)
		for {
			select {
			case sig := <-j.signals:
				j.caught(sig)
			case sig := <-p.Stopped():
				j.stopped(sig)
			case <-j.quit:
				return
			}
		}
	}()
}

// caught handles a signal that was sent to the caller.
func (j *job) caught(caught os.Signal) {
	sig, _ := caught.(syscall.Signal)
	switch sig {
	case unix.SIGCONT:
		j.resume()
	case unix.SIGTTIN, unix.SIGTTOU, unix.SIGTSTP:
		if sig != unix.SIGTSTP && (j.holds || j.inFront()) {
			// Another member of the caller's group was stopped for using the terminal.
			j.wants = false
			j.takeBack()
			_ = unix.Kill(0, unix.SIGCONT)
			return
		}
		j.stopping = true
		_ = j.process.Signal(sig, nsexec.Group)
	case unix.SIGINT, unix.SIGQUIT, unix.SIGWINCH:
		if j.inFront() { // from the terminal, which signals whole groups
			_ = j.process.Signal(sig, nsexec.Group)
			return
		}
		fallthrough
	default:
		_ = j.process.Signal(sig, nsexec.Leader)
	}
}

// stopped handles the command's having been stopped.
func (j *job) stopped(sig syscall.Signal) {
	asked := j.hasTerminal() && (sig == unix.SIGTTIN || sig == unix.SIGTTOU)
	j.wants = j.wants || asked
	switch {
	case asked && j.inFront():
		j.resume()
	case asked || j.holds || j.stopping:
		// Ctrl-Z was meant for the caller's whole group.
		j.suspend(sig, j.holds, asked)
	}
}

// suspend stops the caller as the command was stopped, so that a shell notices.
func (j *job) suspend(sig syscall.Signal, group, asked bool) {
	j.takeBack()
	j.stopping = false
	if sig == unix.SIGSTOP {
		sig = unix.SIGTSTP
	}
	_ = terminal.Raise(sig, group)
	for timeout := time.After(time.Second / 4); ; {
		select {
		case caught := <-j.signals:
			if caught == unix.SIGCONT {
				j.resume()
				return
			}
			if caught != sig {
				j.caught(caught)
			}
		case <-timeout:
			// The kernel does not stop a group that no shell could continue. Nor
			// will the terminal ever come to it, so it is as good as hung up.
			if asked && !j.inFront() {
				_ = j.process.Signal(unix.SIGHUP, nsexec.Group)
			}
			j.resume()
			return
		}
	}
}

func (j *job) resume() {
	if j.wants && j.inFront() {
		j.holds = j.process.Foreground() == nil
	}
	_ = j.process.Signal(unix.SIGCONT, nsexec.Group)
}

func (j *job) takeBack() {
	if j.holds {
		_ = terminal.SetForeground(j.tty, unix.Getpgrp())
	}
	j.holds = false
}

// end takes the terminal back from a group that no longer exists. Any other
// holder is the shell, which has moved on.
func (j *job) end() {
	if j == nil {
		return
	}
	j.ending.Do(func() {
		if close(j.quit); j.followed != nil {
			<-j.followed
		}
		if !j.hasTerminal() {
			return
		}
		if group, err := terminal.Foreground(j.tty); err == nil && (group == 0 || unix.Kill(-group, 0) != nil) {
			j.takeBack()
		}
		_ = unix.Close(j.tty)
	})
}
