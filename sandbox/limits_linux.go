package sandbox

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/jail/jail/internal/slots"
	"github.com/jail/jail/internal/units"
	"github.com/jail/jail/nsexec"
)

// timeoutGrace is how long a command has between SIGTERM and SIGKILL.
const timeoutGrace = 2 * time.Second

// A meter watches a resource of the whole jail. It is called as each command
// starts, and its result once that has ended, to say what the command ran into.
type meter func() (finish func(*Result))

func (pl *plan) addLimits() error {
	p := pl.policy
	if p.ScratchSize > 0 && !p.uses(LayerNamespaces) {
		return refuse("cannot enforce "+p.spell(LimitScratchSize), "without namespaces, scratch space is a folder of the host's", "leave out one of the two flags")
	}
	pl.ScratchSize = p.ScratchSize
	if err := p.checkTokens(); err != nil {
		return err
	}
	return p.checkLimits()
}

// takeSlot waits until fewer than MaxParallel of the user's jails are running.
func (s *session) takeSlot(ctx context.Context, p Policy) error {
	if p.MaxParallel <= 0 {
		return nil
	}
	n := strconv.Itoa(p.MaxParallel)
	slot, err := slots.Take(ctx, stateFolder(), p.MaxParallel, func() {
		p.notify(Notice{Kind: NoticeWaiting, Message: "waiting for a free slot (--max-parallel " + n + ")"})
	})
	if err != nil {
		return &SetupError{What: "cannot take a slot for --max-parallel " + n, Err: err}
	}
	s.undo = append(s.undo, slot.Close)
	return nil
}

// enforce ends the command when its context is done or it passes a limit, and
// returns once it has ended by whatever means.
func (r *run) enforce(ctx context.Context) (exit nsexec.Exit, limit Limit, err error) {
	var timeout <-chan time.Time
	var terminating sync.WaitGroup
	var spent <-chan struct{}
	if d := r.session.plan.policy.Timeout; d > 0 {
		timeout = time.After(d)
	}
	if a := r.streams.allowance; a != nil {
		spent = a.spent
	}
	// A signal cannot be sent only when the jail has ended, and the command with it.
	for cancelled := ctx.Done(); ; {
		select {
		case <-timeout:
			limit = LimitTimeout
			terminating.Go(func() { _ = r.process.Terminate(r.oneShot, timeoutGrace) })
		case <-spent:
			r.kill()
		case <-cancelled:
			cancelled = nil
			r.kill()
		case <-r.process.Done():
			terminating.Wait() // its children have the same grace
			if limit != "" && !r.oneShot {
				r.kill() // what was started meanwhile
			}
			exit, err = r.process.Wait()
			if errors.Is(err, nsexec.ErrClosed) {
				// The kernel kills what is in a PID namespace when its first process dies.
				exit.Status, err = syscall.WaitStatus(syscall.SIGKILL), nil
			}
			return exit, limit, err
		}
	}
}

func (r *run) kill() {
	if r.oneShot {
		_, _ = r.session.jail.Empty() // the session reports the error
	} else {
		_ = r.process.Signal(syscall.SIGKILL, nsexec.Tree)
	}
}

// reportLimit names the limit that a command ran into.
func (p Policy) reportLimit(result *Result) {
	for _, n := range result.asides {
		p.notify(n)
	}
	result.asides = nil
	if result.Limit == "" {
		return
	}
	p.notify(Notice{
		Kind: NoticeLimit, Subject: string(result.Limit),
		Message: "the command reached " + p.spell(result.Limit) + " (wall time " + units.FormatDuration(result.WallTime) +
			", CPU time " + units.FormatDuration(result.CPUTime) + ", peak memory " + units.FormatSize(result.PeakMemory) + ")",
	})
}
