//go:build linux

// Package budget_test guards the cost of a launch by counts, which unlike times
// are the same on a loaded machine. Each budget leaves room for another /etc,
// kernel and Go release. Before raising one, see what `make bench` says.
package budget_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

const (
	callBudget       = 1500
	callsForEachRule = 14
	mountBudget      = 40
	initAllocations  = 400
	initBytes        = 52 << 10
)

func TestMain(m *testing.M) { jailtest.Main(m) }

// checkout returns an ordinary user's world with an empty home and a repository.
func checkout(t *testing.T) *jailtest.World {
	t.Helper()
	jailtest.Need(t, "git")
	w := jailtest.New(t)
	w.Run("git", "init", "--quiet").OK(t)
	w.Env = append(w.Env, "PATH=/usr/bin:/bin")
	return w
}

// launch returns the arguments of a plain run. JAIL_TEST_FLAGS is left out,
// since the budgets are those of the defaults.
func launch(t *testing.T, flags ...string) []string {
	t.Helper()
	return slices.Concat([]string{jailtest.Binary(t), "--rw", "."}, flags, []string{"--", "/bin/true"})
}

func within(t *testing.T, what string, count, budget int) {
	t.Helper()
	t.Logf("%s: %d of %d", what, count, budget)
	if count <= 0 || count > budget {
		t.Errorf("%s: %d, want 1 to %d", what, count, budget)
	}
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	jailtest.Must(t, err)
	return n
}

func TestMounts(t *testing.T) {
	// The kernel's own list would also have whatever the host mounts under /sys.
	policy := checkout(t).Run(jailtest.Binary(t), "policy", "--json", "--rw", ".").OK(t)
	var plan struct{ Mounts []struct{ Kind string } }
	jailtest.Must(t, json.Unmarshal([]byte(policy), &plan))
	mounts := slices.DeleteFunc(plan.Mounts, func(m struct{ Kind string }) bool { return m.Kind == "link" })
	within(t, "mounts", len(mounts), mountBudget)
}

func TestInitialisers(t *testing.T) {
	w := checkout(t)
	w.Env = append(w.Env, "GODEBUG=inittrace=1")
	run := w.Run(launch(t)...)
	run.OK(t)
	bytes, allocations := 0, 0
	for _, line := range regexp.MustCompile(`(\d+) bytes, (\d+) allocs`).FindAllStringSubmatch(run.Stderr, -1) {
		bytes += number(t, line[1])
		allocations += number(t, line[2])
	}
	within(t, "allocations", allocations, initAllocations)
	within(t, "bytes", bytes, initBytes)
	if t.Failed() {
		t.Log(run.Stderr)
	}
}
