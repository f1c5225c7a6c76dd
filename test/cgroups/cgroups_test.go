//go:build linux && heavy

// Package cgroups tests the limits on memory, processors and processes. It
// arranges guests as hosts of each kind, and runs package inside's tests in them.
package cgroups

import (
	"maps"
	"strings"
	"testing"

	"github.com/jail/jail/internal/guest"
)

func boot(t *testing.T, c guest.Config) *guest.Guest {
	t.Helper()
	files := map[string]string{
		"jail":   guest.Build(t, c.Kernel.Arch, "cmd/jail"),
		"inside": guest.BuildTest(t, c.Kernel.Arch, "test/cgroups/inside"),
	}
	maps.Copy(files, c.Files)
	c.Files, c.BootArgs = files, "jail.guest"
	return guest.Boot(t, c)
}

// inside returns a script that runs those of package inside's tests that match.
func inside(pattern string) string { return "inside -test.v -test.run '" + pattern + "'" }

func passed(t *testing.T, r guest.Result) {
	t.Helper()
	out := r.OK(t)
	if !strings.Contains(out, "--- PASS") || strings.Contains(out, "--- SKIP") {
		t.Fatal(r)
	}
	t.Log(out)
}

// asUser returns root's script that runs the user's in a cgroup.
func asUser(cgroup, script string) string {
	return "set -e; echo $$ >/sys/fs/cgroup/" + cgroup + "/cgroup.procs; cd /home/user\n" +
		"exec su user -c \"PATH=$PATH; $(cat <<'END'\n" + script + "\nEND\n)\""
}

func mustSay(t *testing.T, r guest.Result, status int, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if r.Status != status || !strings.Contains(r.Stdout+r.Stderr, want) {
			t.Fatalf("want status %d and %q: %v", status, want, r)
		}
	}
}

func TestUser(t *testing.T) {
	t.Parallel()
	g := boot(t, guest.Config{Kernel: guest.Linux61, Disk: true})
	g.Root(t, "fallocate -l 300M /home/swap && chmod 600 /home/swap && mkswap /home/swap && swapon /home/swap").OK(t)

	t.Run("refused until the fix is pasted", func(t *testing.T) {
		mustSay(t, g.User(t, "jail probe --pids 9 --json"), 1, `"cgroup-not-delegated"`, "--without cgroup")
		refusal := g.User(t, "jail --memory 64M -- echo ran")
		mustSay(t, refusal, 125, "none is delegated", "--without cgroup")

		// Root stands in for sudo, and for the user's shell.
		_, fix, _ := strings.Cut(refusal.Stderr, "hand this shell a cgroup:")
		fix, _, _ = strings.Cut(fix, "or keep the limits")
		mustSay(t, g.Root(t, `set -e; cd /; sudo() { "$@"; }; id() { echo 1000; }`+fix+
			"\nsu user -c '/usr/local/bin/jail --memory 64M --cpus 1 --pids 9 -- cat /proc/self/cgroup'"), 0, "0::/user-1000/jail-")
	})
	t.Run("beside the caller", func(t *testing.T) {
		passed(t, g.Root(t, asUser("user-1000/shell", inside("Cgroup|Subtree"))))
	})
	t.Run("in the caller's own cgroup", func(t *testing.T) {
		g.Root(t, "mkdir /sys/fs/cgroup/own && chown -R user /sys/fs/cgroup/own").OK(t)
		passed(t, g.Root(t, asUser("own", inside("CgroupMemoryHog|CgroupManyJails|Subtree"))))
		mustSay(t, g.Root(t, `echo "[$(cat /sys/fs/cgroup/own/cgroup.subtree_control)]"`), 0, "[]")
	})
	t.Run("within the caller's limits", func(t *testing.T) {
		g.Root(t, "cd /sys/fs/cgroup/user-1000 && mkdir capped && chown -R user capped && echo 500 >capped/pids.max").OK(t)
		mustSay(t, g.Root(t, asUser("user-1000/capped", "jail --pids 9 -- cat /proc/self/cgroup")), 0, "0::/user-1000/capped/jail-")
	})
	t.Run("a controller is missing", func(t *testing.T) {
		g.Root(t, "cd /sys/fs/cgroup && mkdir -p few/own && echo +pids >few/cgroup.subtree_control && chown -R user few/own").OK(t)
		mustSay(t, g.Root(t, asUser("few/own", "jail --pids 9 -- echo ran")), 0, "ran")
		mustSay(t, g.Root(t, asUser("few/own", "jail --cpus 1 -- echo ran")), 125, "the cpu controller", "few/cgroup.subtree_control", "--without cgroup")
	})
	t.Run("weaker", func(t *testing.T) { passed(t, g.User(t, inside("Weaker"))) })
	t.Run("ptrace is forbidden", func(t *testing.T) {
		g.Root(t, "sysctl -w kernel.yama.ptrace_scope=1").OK(t)
		mustSay(t, g.Root(t, asUser("own", "jail --pids 9 -- echo ran")), 0, "ran")
		g.Root(t, "sysctl -w kernel.yama.ptrace_scope=2").OK(t)
		mustSay(t, g.Root(t, asUser("own", "jail --pids 9 -- echo ran")), 125, "ptrace_scope", "--without cgroup")
		mustSay(t, g.User(t, "jail --pids 9 --without cgroup -- echo ran"), 0, "ran", "sampled")
	})
}

func TestRoot(t *testing.T) {
	t.Parallel()
	g := boot(t, guest.Config{Kernel: guest.Linux612})
	t.Run("cgroup", func(t *testing.T) { passed(t, g.Root(t, inside("Cgroup|Subtree"))) })
	t.Run("weaker", func(t *testing.T) { passed(t, g.Root(t, inside("Weaker"))) })
	t.Run("no cgroup v2", func(t *testing.T) {
		g.Root(t, "mount -t tmpfs none /sys/fs/cgroup").OK(t)
		mustSay(t, g.Root(t, "jail --cpus 1 -- echo ran"), 125, "cgroup v2", "unified_cgroup_hierarchy", "--without cgroup")
		mustSay(t, g.Root(t, "jail probe --cpus 1 --json"), 1, `"no-cgroup-v2"`)
	})
}
