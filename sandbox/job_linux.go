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
// The other way, only stops are: a shell sees a job stop when all of it has. A
// command can fake any key's effect on itself, so if its death by Ctrl-C were
// passed on too, it could kill the caller's group.
//
// Errors from the terminal and from sending signals are passed over: they mean
// that it has hung up or that the command has ended, and its status will tell.
// The methods of a nil job do nothing.
type job struct {
	tty     int // the controlling terminal, or nsexec.NoFile
	signals chan os.Signal
	process *nsexec.Process
	// before holds what the stop signals did until the job caught them.
	before map[syscall.Signal]terminal.Action

	wants    bool // the command is to have the terminal whenever the caller could
	front    bool // the caller's group had the terminal when it last looked
	lentOnce bool // the command has been given the terminal at some time
	stopping bool // it has been sent a stop signal that was meant for the caller

	quit, followed chan struct{}
	ending         sync.Once
}

var (
	forwarded = [...]syscall.Signal{
		unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM,
		unix.SIGABRT, unix.SIGWINCH, unix.SIGCONT,
	}
	stops = [...]syscall.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}
)

func newJob(files []int) *job {
	unlistening.Lock()
	defer unlistening.Unlock()
	j := &job{
		tty: nsexec.NoFile, signals: make(chan os.Signal, 32), quit: make(chan struct{}),
		before: map[syscall.Signal]terminal.Action{},
	}
	if tty, err := terminal.OpenControlling(); err == nil {
		j.tty = tty
	}
	for _, sig := range stops {
		j.before[sig], _ = terminal.CurrentAction(sig) // fails only for a bad number
		// Shells ignore these in $(...). A command that inherited that could not
		// ask for the terminal, and one that is caught here is not inherited.
		if j.hasTerminal() && asksForTerminal(sig) && j.before[sig].Ignores() {
			signal.Notify(j.signals, sig)
		}
	}
	// Alone in its group, the caller has nobody to share the terminal with.
	j.wants = j.hasTerminal() && unix.Getpgrp() == os.Getpid() && !slices.ContainsFunc(files[:3], isPipe)
	return j
}

func asksForTerminal(sig syscall.Signal) bool { return sig == unix.SIGTTIN || sig == unix.SIGTTOU }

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

// lent reports whether a group in the jail has the terminal. Having handed it
// over proves nothing: a shell may have taken it since, or the command may have
// helped itself.
func (j *job) lent() bool {
	group, err := terminal.Foreground(j.tty)
	if err != nil || group == unix.Getpgrp() {
		return false
	}
	if inside, known := terminal.Descends(group); known {
		return inside
	}
	return j.front
}

func (j *job) hungUp() bool {
	_, err := terminal.Foreground(j.tty)
	return j.hasTerminal() && err != nil
}

func (j *job) session() nsexec.Session {
	if j == nil {
		return nsexec.Detached
	}
	if j.front = j.inFront(); j.front && j.wants {
		j.lentOnce = true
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
		// No event tells of a child that asks for the terminal while the command
		// ignores the signal, as timeout(1) does.
		var look <-chan time.Time
		if j.hasTerminal() {
			look = time.Tick(time.Second / 2)
		}
		for {
			select {
			case sig := <-j.signals:
				j.caught(sig)
			case sig := <-p.Stopped():
				j.stopped(sig)
			case <-look:
				if !j.stopping && j.inFront() && terminal.Awaited() {
					j.wants = true
					j.resume()
				}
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
		if j.owesTerminal(sig) {
			j.wants = false
			j.takeBack()
			_ = unix.Kill(0, unix.SIGCONT)
			return
		}
		j.stopping = true
		_ = j.process.Signal(sig, nsexec.Group)
	default:
		_ = j.process.Signal(sig, j.target(sig))
	}
}

// owesTerminal reports whether sig says that another member of the caller's group
// was stopped for using a terminal that the job can give it.
func (j *job) owesTerminal(sig syscall.Signal) bool {
	return asksForTerminal(sig) && (j.lent() || j.inFront())
}

// target guesses whether a signal was sent to the caller's whole group, as those
// of a terminal are.
func (j *job) target(sig syscall.Signal) nsexec.Target {
	typed := sig == unix.SIGINT || sig == unix.SIGQUIT || sig == unix.SIGWINCH
	if typed && j.inFront() || sig == unix.SIGHUP && j.hungUp() {
		return nsexec.Group
	}
	return nsexec.Leader
}

// stopped handles the command's having been stopped.
func (j *job) stopped(sig syscall.Signal) {
	switch {
	case j.stopping:
		j.suspend(sig, false) // whoever stopped the caller has seen to its group
	case j.hasTerminal() && asksForTerminal(sig):
		// A signal that waits here may be the SIGTERM that came with a SIGCONT,
		// and the command has to run to die of it. Otherwise it will ask again.
		if j.wants = true; j.inFront() || len(j.signals) > 0 {
			j.handlePending()
			j.resume()
		} else {
			j.suspend(sig, true)
		}
	case j.lent():
		j.suspend(sig, true) // Ctrl-Z was meant for the caller's whole group
	}
}

func (j *job) handlePending() {
	for len(j.signals) > 0 {
		j.caught(<-j.signals)
	}
}

// suspend stops the caller as the command was stopped, so that a shell notices.
func (j *job) suspend(sig syscall.Signal, group bool) {
	if sig == unix.SIGSTOP {
		sig = unix.SIGTSTP
	}
	j.takeBack()
	j.front = false
	j.raise(sig, group)
	// The kernel does not stop a group that no shell could continue, and the
	// only sign of that is that no SIGCONT comes. Nor will the terminal ever come
	// to such a group, so a command that needs it is as good as hung up.
	stranded, patience := group && asksForTerminal(sig), time.Second/4
	if stranded {
		patience = 3 * time.Second
	}
	for {
		select {
		case caught := <-j.signals:
			switch sig, _ := caught.(syscall.Signal); {
			case sig == unix.SIGCONT:
				j.resume()
				return
			case slices.Contains(stops[:], sig) && !j.owesTerminal(sig):
				j.raise(sig, false) // it overtook the SIGCONT, or cancelled it
			default:
				j.caught(sig)
			}
		case <-time.After(patience):
			if stranded && !j.inFront() && !j.lent() {
				_ = j.process.Signal(unix.SIGHUP, nsexec.Group)
			}
			j.resume()
			return
		case <-j.quit:
			return
		}
	}
}

func (j *job) raise(sig syscall.Signal, group bool) {
	// Where the signal is ignored, nobody expects a stop or would end it.
	if !j.before[sig].Ignores() {
		_ = terminal.Raise(sig, group)
	}
}

func (j *job) resume() {
	j.stopping = false
	inFront := j.inFront()
	j.front = inFront || j.lent()
	if j.wants && inFront {
		j.lentOnce = true
		_ = j.process.Foreground()
	}
	_ = j.process.Signal(unix.SIGCONT, nsexec.Group)
}

func (j *job) takeBack() {
	if j.lent() {
		_ = terminal.SetForeground(j.tty, unix.Getpgrp())
	}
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
