//go:build linux

package everyday

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// fileCalls counts the system calls on names and folders that a launch makes.
func (w world) fileCalls(flags ...string) int {
	w.t.Helper()
	log := w.Outside + "/calls"
	strace := []string{"strace", "-fqq", "-o", log, "-e", "trace=%file,getdents64", "-e", "signal=none"}
	w.Run(slices.Concat(strace, w.jailed(flags, "true"))...).OK(w.t)
	calls := w.Read(log)
	return strings.Count(calls, "\n") - strings.Count(calls, "resumed>")
}

func TestLaunchIgnoresTreeSize(t *testing.T) {
	w := newWorld(t, "strace", "git")
	w.control("git init -q; mkdir src private; mkdir -p ~/go/pkg/mod; touch .env")
	empty := w.fileCalls("--hide", "private")
	w.control(`for tree in src private ~/go/pkg/mod; do (cd $tree; mkdir $(seq 200); for i in $(seq 5); do touch $(seq -f %g/$i 200); done); done
git add src`)
	// A walk would take at least three calls for each of 200 folders.
	if full := w.fileCalls("--hide", "private"); full > empty+50 {
		t.Errorf("%d calls with 3,000 files, %d with none", full, empty)
	}
	if walking := w.fileCalls("--hide", "**/secret"); walking < empty+200 {
		t.Errorf("the count misses a walk: %d calls with one, %d without", walking, empty)
	}
}

// rules makes n files, and flags that hide every other one and protect the rest.
func (w world) rules(n int) (flags []string) {
	for i := range n {
		flags = append(flags, []string{"--hide", "--ro"}[i%2], w.Write(fmt.Sprintf("rules/%d/%d", i/10, i), "text"))
	}
	return flags
}

func TestLaunchIsLinearInRules(t *testing.T) {
	w := newWorld(t, "strace")
	flags := w.rules(300)
	none, some, all := w.fileCalls(), w.fileCalls(flags[:2*100]...), w.fileCalls(flags...)
	if some <= none || all-none > 4*(some-none) {
		t.Errorf("calls for 0, 100 and 300 rules: %d, %d, %d", none, some, all)
	}
}

func TestThousandsOfRules(t *testing.T) {
	w := newWorld(t)
	argv := w.jailed(w.rules(3000), "sh", "-ec", "cat rules/299/2998 rules/299/2999; test ! -w rules/299/2999")
	// There are more rules than descriptors.
	w.prints(w.Run(append([]string{"sh", "-ec", `ulimit -n 1024; exec "$@"`, "sh"}, argv...)...), "text")
}
