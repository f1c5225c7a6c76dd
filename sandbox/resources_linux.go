package sandbox

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/jail/jail/internal/cgroup"
	"github.com/jail/jail/nsexec"
	"golang.org/x/sys/unix"
)

const orWithoutCgroup = "or keep the limits by weaker means: --without cgroup"

// addResourceLimits plans the limits on memory, processors and processes.
func (pl *plan) addResourceLimits() error {
	p := pl.policy
	switch {
	case p.Memory == 0 && p.CPUs == 0 && p.PIDs == 0:
	case !p.uses(LayerCgroup):
		pl.addWeakerLimits()
	default:
		if !p.uses(LayerSeccomp) || !p.uses(LayerNamespaces) && !p.uses(LayerLandlock) {
			// clone3 and a new cgroup namespace both get round a read-only mount.
			pl.noteWeakerLimit("without " + joinWords(p.Without) + ", a command that tries can leave its cgroup or change its limits")
		}
		pl.after = append(pl.after, (*session).makeCgroup)
	}
	return nil
}

func (pl *plan) noteWeakerLimit(message string) {
	pl.notices = append(pl.notices, Notice{Kind: NoticeWeaker, Subject: string(LayerCgroup), Message: message})
}

func (s *session) makeCgroup() error {
	pl, p := s.plan, s.plan.policy
	if err := pl.checkHolding(); err != nil {
		return err
	}
	group, err := cgroup.New(s.jail.PID(), cgroup.Limits{Memory: p.Memory, CPUs: p.CPUs, PIDs: p.PIDs})
	if u, ok := errors.AsType[*cgroup.Unavailable](err); ok {
		return &UnsupportedError{Cause: u.Cause, Layer: LayerCgroup, Reason: u.Reason, Fix: u.Fix + "\n" + orWithoutCgroup}
	} else if err != nil {
		return &SetupError{What: "cannot make the jail's cgroup", Err: err, Hint: "--without cgroup keeps the limits by weaker means"}
	}
	s.undo = append(s.undo, group.Close)
	s.meters = append(s.meters, pl.meterOf(group.Usage))

	bounds := nsexec.Bounds{Cgroup: int(group.Procs.Fd()), Parent: nsexec.NoFile, Remove: group.Folders()}
	if group.Parent != nil {
		bounds.Parent = int(group.Parent.Fd())
	}
	return s.jail.Bound(bounds)
}

// checkHolding says why a command cannot be held at its start, which [nsexec.Bounds] take.
func (pl *plan) checkHolding() error {
	if f := pl.LastFilter; f != "" && (!f.Allows(unix.SYS_PTRACE, unix.PTRACE_TRACEME) || !f.Allows(unix.SYS_PTRACE, unix.PTRACE_DETACH)) {
		return refuse("cannot use the seccomp profile "+pl.policy.Seccomp, "it refuses ptrace, which starting a command in a cgroup takes",
			"allow PTRACE_TRACEME and PTRACE_DETACH in the profile, "+orWithoutCgroup)
	}
	// A file that cannot be read forbids nothing, or else the start fails.
	setting, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if scope, _ := strconv.Atoi(strings.TrimSpace(string(setting))); scope > 1 {
		return &UnsupportedError{
			Cause: "ptrace-forbidden", Layer: LayerCgroup,
			Reason: "kernel.yama.ptrace_scope is " + strconv.Itoa(scope) + ", and starting a command in a cgroup takes ptrace",
			Fix:    "set it to 1 (from 3, that takes a reboot):\n    sudo sysctl -w kernel.yama.ptrace_scope=1\n" + orWithoutCgroup,
		}
	}
	return nil
}

// meterOf compares the jail's usage at the start of a command with that at its
// end. Commands that run at once share the limits, and so the blame.
func (pl *plan) meterOf(usage func() cgroup.Usage) meter {
	alone := pl.launch.oneShot()
	return func() func(*Result) {
		before := usage()
		return func(result *Result) {
			after := usage()
			starved := after.OutOfMemory > before.OutOfMemory && pl.policy.Memory > 0
			if alone {
				result.CPUTime = max(result.CPUTime, after.CPUTime)
			}
			if after.PeakMemory > 0 && (starved || alone && pl.policy.Memory > 0) {
				result.PeakMemory = after.PeakMemory
			}
			if starved {
				pl.policy.blame(result, LimitMemory, "the jail ran out of memory")
			} else if after.Killed > before.Killed {
				result.asides = append(result.asides, Notice{Kind: NoticeLimit, Message: "a process was killed because memory ran out outside the jail"})
			}
			if after.Refused > before.Refused {
				pl.policy.blame(result, LimitPIDs, "the jail had no room for another process or thread")
			}
		}
	}
}

// blame puts a command's failure down to a limit. If it did not fail, or another
// limit came first, this one is still worth a word.
func (p Policy) blame(result *Result, limit Limit, what string) {
	if result.Limit == "" && result.Status() != 0 {
		result.Limit = limit
		return
	}
	result.asides = append(result.asides, Notice{Kind: NoticeLimit, Subject: string(limit), Message: what + " at " + p.spell(limit)})
}
