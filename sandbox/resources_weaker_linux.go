package sandbox

import (
	"math"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/jail/jail/internal/cgroup"
	"github.com/jail/jail/internal/sampler"
	"github.com/jail/jail/nsexec"
	"golang.org/x/sys/unix"
)

// addWeakerLimits plans what stands in for a cgroup.
func (pl *plan) addWeakerLimits() {
	p := pl.policy
	if p.Memory > 0 {
		pl.noteWeakerLimit("without cgroup, " + p.spell(LimitMemory) + " is weaker: memory is sampled, so a burst can pass it, and scratch files and the kernel's memory do not count")
	}
	if p.CPUs > 0 {
		pl.noteWeakerLimit("without cgroup, --cpus " + p.limitValues()["cpus"] + " is weaker: it is rounded up to whole processors, and a command can widen its own affinity")
		pl.after = append(pl.after, (*session).pinProcessors)
	}
	if p.PIDs > 0 {
		pl.after = append(pl.after, (*session).limitProcesses)
	}
	if p.Memory > 0 || p.PIDs > 0 {
		pl.after = append(pl.after, (*session).sample)
	}
}

// pinProcessors sets the affinity of the first process, which commands inherit.
func (s *session) pinProcessors() error {
	const what = "cannot set the jail's processors"
	var allowed, chosen unix.CPUSet
	if err := unix.SchedGetaffinity(s.jail.PID(), &allowed); err != nil {
		return &SetupError{What: what, Err: err}
	}
	var processors []int
	for cpu := 0; len(processors) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			processors = append(processors, cpu)
		}
	}
	// Jails that all took the first few would leave the others idle.
	first := rand.N(len(processors))
	for i := range min(int(math.Ceil(s.plan.policy.CPUs)), len(processors)) {
		chosen.Set(processors[(first+i)%len(processors)])
	}
	threads, err := os.ReadDir("/proc/" + strconv.Itoa(s.jail.PID()) + "/task")
	for i := 0; i < len(threads) && err == nil; i++ {
		var tid int
		if tid, err = strconv.Atoi(threads[i].Name()); err == nil {
			err = unix.SchedSetaffinity(tid, &chosen)
		}
	}
	if err != nil {
		return &SetupError{What: what, Err: err}
	}
	return nil
}

// limitProcesses sets RLIMIT_NPROC where that would count the jail's processes.
func (s *session) limitProcesses() error {
	pl, p := s.plan, s.plan.policy
	weaker := "without cgroup, " + p.spell(LimitPIDs) + " is weaker: "
	const sampled = ", so processes are sampled, a burst can pass it, and then all are killed"
	switch {
	case pl.host.Root:
		pl.noteWeakerLimit(weaker + "root is exempt from RLIMIT_NPROC" + sampled)
	case !p.uses(LayerNamespaces):
		pl.noteWeakerLimit(weaker + "RLIMIT_NPROC would count all of your processes" + sampled)
	case pl.checkHolding() != nil || pl.LastFilter != "" && !pl.LastFilter.Allows(unix.SYS_PRLIMIT64):
		pl.noteWeakerLimit(weaker + "setting RLIMIT_NPROC takes ptrace and prlimit" + sampled)
	default:
		pl.noteWeakerLimit(weaker + "it rests on RLIMIT_NPROC, which can be off by a few, and reaching it may go unreported")
		// The count is by user namespace, so it includes the first process.
		most := p.PIDs + sampler.Threads(s.jail.PID())
		s.meters = append(s.meters, s.crowding(most))
		return s.jail.Bound(nsexec.Bounds{Cgroup: nsexec.NoFile, Parent: nsexec.NoFile, Processes: uint64(most)})
	}
	return nil
}

func (s *session) sample() error {
	p := s.plan.policy
	watch, err := sampler.Start(s.jail.PID(), sampler.Limits{
		Memory: p.Memory, Tasks: p.PIDs, OwnProc: p.uses(LayerProc),
		Purge: func() { _ = s.jail.Purge() }, // fails only once the jail has ended
	})
	if err != nil {
		return &SetupError{What: "cannot keep the limits without cgroup", Err: err}
	}
	s.undo = append(s.undo, func() error { watch.Close(); return nil })
	s.meters = append(s.meters, s.plan.meterOf(func() cgroup.Usage {
		u := watch.Usage()
		return cgroup.Usage{PeakMemory: u.PeakMemory, OutOfMemory: u.Killed, Refused: u.Purged}
	}))
	return nil
}

// crowding blames a command's failure on RLIMIT_NPROC if it has left the jail
// full. The kernel keeps no count of its refusals.
func (s *session) crowding(most int) meter {
	finish := func(result *Result) {
		if result.Limit != "" || result.Status() == 0 {
			return
		}
		const command = 1 // has just ended
		if left := sampler.Tasks(s.jail.PID()); left > 0 && sampler.Threads(s.jail.PID())+left+command >= most {
			result.Limit = LimitPIDs
		}
	}
	return func() func(*Result) { return finish }
}
