//go:build linux && heavy

package inside

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/proctree"
	"github.com/jail/jail/sandbox"
	"golang.org/x/sys/unix"
)

func TestCgroupMemoryHog(t *testing.T) {
	withNeighbour(t)
	o := jail(t, "--memory 32M", "exec "+hog)
	o.expect(t, 137, "memory", "reached --memory 32MiB", "peak memory 32")
	if o.Peak < 31<<20 || o.Peak > 33<<20 {
		t.Errorf("peak memory %d", o.Peak)
	}
}

func TestCgroupChildRunsOutOfMemory(t *testing.T) {
	leavesNothing(t)
	jail(t, "--memory 300M", hog).expect(t, 0, "")
	jail(t, "--memory 16M", hog+" || exit 3").expect(t, 3, "memory", "reached --memory 16MiB")
	jail(t, "--memory 16M", hog+"; true").expect(t, 0, "", "ran out of memory at --memory 16MiB")
	jail(t, "--memory 16M", "kill -9 $$").expect(t, 137, "")
}

func TestCgroupForkBomb(t *testing.T) {
	withNeighbour(t)
	jail(t, "--pids 24", bomb).expect(t, 1, "pids", "reached --pids 24")
}

func TestCgroupCountsOnlyCommands(t *testing.T) {
	leavesNothing(t)
	jail(t, "--pids 1 --memory 4M", "exec true").expect(t, 0, "")
	jail(t, "--pids 3", "sleep 99 & sleep 99 & exit").expect(t, 0, "")
	jail(t, "--pids 3", "sleep 99 & sleep 99 & sleep 99 & exit").expect(t, 2, "pids")
}

func TestCgroupScratchFiller(t *testing.T) {
	withNeighbour(t)
	const fill = "exec dd if=/dev/zero of=/tmp/fill bs=64k"
	jail(t, "--memory 64M --scratch-size 8M", fill).expect(t, 1, "scratch-size", "No space left")
	jail(t, "--memory 16M --scratch-size 600M", fill).expect(t, 137, "memory", "reached --memory 16MiB")
}

func TestCgroupProcessors(t *testing.T) {
	leavesNothing(t)
	o := jail(t, "--cpus 0.1 --timeout 2s", "while :; do :; done & while :; do :; done")
	o.expect(t, 124, "timeout")
	// A slow machine can only lower the share.
	if o.CPU <= 0 || o.CPU > 0.1*o.Wall+0.2 {
		t.Errorf("%.2f s of CPU time in %.2f s", o.CPU, o.Wall)
	}
}

func TestCgroupCannotBeLeftOrAltered(t *testing.T) {
	leavesNothing(t)
	const script = `own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
		for attempt in max:pids.max max:memory.max max:memory.swap.max 0:../../cgroup.procs 1:cgroup.freeze; do
			if echo ${attempt%:*} >$own/${attempt#*:}; then exit 1; fi
		done
		if mkdir $own/child || mkdir $own/../sibling; then exit 1; fi
		cd $own; cat pids.max memory.max memory.swap.max cpu.max; grep TracerPid /proc/self/status; ls /proc/$$/fd; true`
	const flags = "--pids 20 --memory 32M --cpus 1.5"
	for _, without := range []string{"", " --without landlock"} {
		if got := jail(t, flags+without, script).OK(t); got != "20\n33554432\n0\n150000 100000\nTracerPid:\t0\n0\n1\n2\n" {
			t.Errorf("the command saw %q", got)
		}
	}
	jail(t, flags+" --without namespaces", "echo max >/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max").expect(t, 1, "", "Permission denied")
	jail(t, flags+" --rw /sys/fs/cgroup", "true").expect(t, 125, "", "reconfigures the kernel")
	jail(t, flags+" --without seccomp", "true").expect(t, 0, "", "can leave its cgroup")
}

func TestCgroupWarmJailCarriesOn(t *testing.T) {
	withNeighbour(t)
	j := open(t, sandbox.Policy{Memory: 24 << 20, PIDs: 16})
	expect := func(script string, want sandbox.Limit) {
		t.Helper()
		cmd := j.Command(t.Context(), "sh", "-c", script)
		if out, err := cmd.CombinedOutput(); cmd.Result == nil || cmd.Result.Limit != want || (err == nil) != (want == "") {
			t.Fatalf("%s: want limit %q, got %v and %+v\n%s", script, want, err, cmd.Result, out)
		}
	}
	expect("exec "+hog, sandbox.LimitMemory)
	expect("(true)", "")

	// With no room for one more process, a command can still start and be cancelled.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	besieger := j.Command(ctx, "sh", "-c", siege)
	stdout, err := besieger.StdoutPipe()
	jailtest.Must(t, err)
	jailtest.Must(t, besieger.Start())
	awaitLine(t, stdout)
	expect("(true); true", sandbox.LimitPIDs)
	cancel()
	if err := besieger.Wait(); besieger.Result == nil || besieger.Result.Signal != syscall.SIGKILL {
		t.Fatalf("cancelling gave %v", err)
	}
	jailtest.Eventually(t, "room to fork", func() bool { return j.Command(t.Context(), "sh", "-c", "(true); true").Run() == nil })

	// Files stay when their writer is killed, so nothing is left to kill after it.
	expect("exec dd if=/dev/zero of=/tmp/fill bs=1M", sandbox.LimitMemory)
	expect("exec rm /tmp/fill", "")
	expect("dd if=/dev/zero of=/dev/null bs=8M count=1", "")
}

func TestCgroupManyJails(t *testing.T) {
	leavesNothing(t)
	var wg sync.WaitGroup
	for i := range 6 {
		wg.Go(func() {
			for range 2 {
				policy := sandbox.Policy{PIDs: 10 + i, Memory: 8 << 20}
				out, err := policy.Command(t.Context(), "sh", "-c", "cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max").Output()
				if err != nil || string(out) != strconv.Itoa(policy.PIDs)+"\n" {
					t.Errorf("jail %d: %q, %v", i, out, err)
				}
			}
		})
	}
	wg.Wait()
}

// TestSubtreeOutlastsAnExit ends a jail while a process beside the caller is
// still giving its memory back, and so can be neither moved nor ignored.
func TestSubtreeOutlastsAnExit(t *testing.T) {
	leavesNothing(t)
	j := open(t, sandbox.Policy{PIDs: 9})
	// Small pages take longer to give back. The child inherits the setting.
	jailtest.Must(t, unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0))
	defer func() { jailtest.Must(t, unix.Prctl(unix.PR_SET_THP_DISABLE, 0, 0, 0, 0)) }()
	large := exec.Command("dd", "if=/dev/zero", "bs=200M", "count=1")
	out, err := large.StdoutPipe()
	jailtest.Must(t, err)
	jailtest.Must(t, large.Start())
	_, err = out.Read(make([]byte, 1))
	jailtest.Must(t, err)
	jailtest.Must(t, large.Process.Kill())
	jailtest.Must(t, j.Close())
	jailtest.Wait(t, large)
}

func TestCgroupSparesTheHost(t *testing.T) {
	leavesNothing(t)
	j := open(t, sandbox.Policy{Memory: 4 << 20, PIDs: 1, CPUs: 0.5})
	if own := ownCgroup(t); strings.Contains(strings.ReplaceAll(own, "jail-callers", ""), "jail-") {
		t.Errorf("the host is in %s", own)
	}
	jailtest.Run(t, exec.Command("sh", "-c", "dd if=/dev/zero of=/dev/null bs=20M count=1 | cat")).OK(t)
	jailtest.Must(t, j.Command(t.Context(), "true").Run())
}

func TestCgroupProbe(t *testing.T) {
	leavesNothing(t)
	// The probe's own commands need more than these limits leave, which is no fault.
	out := jailtest.Run(t, exec.Command("jail", "probe", "--pids", "1", "--memory", "4M")).OK(t)
	if !slices.ContainsFunc(strings.Split(out, "\n"), func(line string) bool {
		return strings.Join(strings.Fields(line), " ") == "cgroup on"
	}) {
		t.Errorf("the probe said:\n%s", out)
	}
}

// besiege starts jail, and returns once its command has taken every process.
func besiege(t *testing.T) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("jail", "--pids", "12", "--memory", "32M", "--", "sh", "-c", siege)
	stdout, err := cmd.StdoutPipe()
	jailtest.Must(t, err)
	jailtest.Must(t, cmd.Start())
	awaitLine(t, stdout)
	if cgroups() == nil {
		t.Error("the jail has no cgroup")
	}
	return cmd
}

func TestCgroupKilledJail(t *testing.T) {
	leavesNothing(t)
	cmd := besiege(t)
	jailtest.Must(t, cmd.Process.Kill())
	jailtest.Wait(t, cmd)
	if ownCgroup(t) == "0::/\n" {
		// The first process holds no capability, and the root cgroup has the mode 555.
		jailtest.Eventually(t, "the limits to go", func() bool {
			found, _ := filepath.Glob("/sys/fs/cgroup/jail-*/commands")
			return found == nil
		})
		jail(t, "--pids 9", "true").OK(t)
	}
	jailtest.Eventually(t, "the cgroup to go", func() bool { return cgroups() == nil })
}

func TestSubtreeIsSwept(t *testing.T) {
	leavesNothing(t)
	cmd := besiege(t)
	// Stopped, jail cannot notice that its first process is killed too.
	jailtest.Must(t, cmd.Process.Signal(syscall.SIGSTOP))
	jailtest.Eventually(t, "jail to stop", func() bool {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(cmd.Process.Pid) + "/status")
		return strings.Contains(string(status), "(stopped)")
	})
	jailtest.Must(t, syscall.Kill(proctree.Beneath(cmd.Process.Pid)[0].PID, syscall.SIGKILL))
	jailtest.Must(t, cmd.Process.Kill())
	jailtest.Wait(t, cmd)
	stale := slices.DeleteFunc(cgroups(), func(name string) bool { return strings.HasSuffix(name, "/jail-callers") })
	if len(stale) != 1 {
		t.Fatalf("want one stale cgroup, found %q", stale)
	}
	jailtest.Eventually(t, "its processes to end", func() bool {
		events, _ := os.ReadFile(stale[0] + "/cgroup.events")
		return strings.Contains(string(events), "populated 0")
	})
	jail(t, "--pids 9", "true").OK(t)
}
