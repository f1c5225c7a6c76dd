//go:build linux

package limits_test

import (
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
	"golang.org/x/sys/unix"
)

func TestWithoutCgroupMemory(t *testing.T) {
	t.Parallel()
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		const flags = "--without cgroup --memory 32M"
		for _, more := range []string{"", " --without namespaces"} {
			o := run(t, w, flags+more, "exec dd if=/dev/zero of=/dev/null bs=64M")
			o.reached(t, 137, "--memory 32MiB")
			says(t, o.Result, 137, "without cgroup, --memory 32MiB is weaker")
			if o.report.Peak <= 32<<20 || slices.Contains(o.report.Layers, sandbox.LayerCgroup) {
				t.Errorf("the report has %+v", o.report)
			}
		}
		// Each would fit alone. The first fills its buffer, and waits for ever to write it.
		run(t, w, flags, "dd if=/dev/zero bs=10M | sleep 999 & exec dd if=/dev/zero of=/dev/null bs=26M").reached(t, 137, "--memory 32MiB")
		// Pages that forks share count once.
		o := run(t, w, flags, `big=$(head -c 4M /dev/zero | tr '\0' x); for i in $(seq 12); do (sleep 1; :) & done; wait`)
		if o.within(t, 0); strings.Contains(o.Stderr, "ran out") {
			t.Error(o.Result)
		}
	})
}

func TestWithoutCgroupProcesses(t *testing.T) {
	t.Parallel()
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		const flags, twenty = "--without cgroup --pids 8", "for i in $(seq 20); do sleep 999 & done; wait"
		run(t, w, flags, "true | true | true").within(t, 0)
		o := run(t, w, flags, twenty)
		if w.UID == 0 {
			o.reached(t, 137, "--pids 8")
			says(t, o.Result, 137, "root is exempt")
		} else {
			o.reached(t, o.Status, "--pids 8")
			says(t, o.Result, o.Status, "RLIMIT_NPROC", "fork")
		}
		run(t, w, flags+" --without namespaces", twenty).reached(t, 137, "--pids 8")
	})
}

func TestWithoutCgroupProcessors(t *testing.T) {
	t.Parallel()
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		for cpus, want := range map[string]int{"0.5": 1, "1": 1, "1.5": min(2, runtime.NumCPU()), "8192": runtime.NumCPU()} {
			o := run(t, w, "--without cgroup --cpus "+cpus, "nproc")
			if says(t, o.Result, 0, "--cpus "+cpus+" is weaker"); o.Stdout != strconv.Itoa(want)+"\n" {
				t.Errorf("want %d processors: %v", want, o.Result)
			}
		}
	})
}

func TestRefusedWithoutCgroupV2(t *testing.T) {
	var st unix.Statfs_t
	if unix.Statfs("/sys/fs/cgroup", &st) == nil && st.Type == unix.CGROUP2_SUPER_MAGIC {
		t.Skip("this machine has cgroup v2, which only guests may use; test/cgroups covers the refusal")
	}
	w := jailtest.New(t)
	says(t, w.Jail("--memory", "1G", "--rw", ".", "--", "touch", "ran"), 125, "cgroup v2", "hint: boot with", "--without cgroup")
	if w.Exists("ran") {
		t.Error("the command ran")
	}
	if r := w.Jail("probe", "--pids", "9"); r.Status != 1 || !strings.Contains(r.Stdout+r.Stderr, "--without cgroup") {
		t.Error(r)
	}
	w.Jail("probe", "--pids", "9", "--without", "cgroup").OK(t)

	_, err := sandbox.Policy{CPUs: 1}.Open(asHost(t))
	if u, ok := errors.AsType[*sandbox.UnsupportedError](err); !ok || u.Layer != sandbox.LayerCgroup || u.Cause != "no-cgroup-v2" {
		t.Errorf("got %v", err)
	}
}
