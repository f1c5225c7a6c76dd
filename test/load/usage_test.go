//go:build linux && heavy

package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
)

// A usage is what a process holds. Goroutines and Heap are known only of this one.
type usage struct {
	Descriptors, Threads, Children, Goroutines int
	ResidentKiB, HeapKiB                       int
}

// usageOf reads /proc/PID. Only root can count the descriptors of a jail's first
// process; for others, the size of its table stands in.
func usageOf(t *testing.T, pid int) usage {
	t.Helper()
	dir := "/proc/" + strconv.Itoa(pid)
	status, err := os.ReadFile(dir + "/status")
	must(t, err)
	field := func(name string) (n int) {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":")
		_, err := fmt.Sscan(rest, &n)
		must(t, err)
		return n
	}
	u := usage{Descriptors: field("FDSize"), Threads: field("Threads"), ResidentKiB: field("RssAnon"), Children: len(children(t, pid))}
	if entries, err := os.ReadDir(dir + "/fd"); err == nil {
		u.Descriptors = len(entries)
	}
	return u
}

func children(t *testing.T, pid int) (pids []int) {
	t.Helper()
	lists, err := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	must(t, err)
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for word := range strings.FieldsSeq(string(text)) {
			child, err := strconv.Atoi(word)
			must(t, err)
			pids = append(pids, child)
		}
	}
	return pids
}

func ownUsage(t *testing.T) usage {
	t.Helper()
	u := usageOf(t, os.Getpid())
	runtime.GC()
	runtime.GC() // the first only moves what pools hold
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	u.Goroutines, u.HeapKiB = runtime.NumGoroutine(), int(stats.HeapAlloc>>10)
	return u
}

// wantFlat waits for what is on its way out. The slack is for the runtime, which
// keeps the most threads and pages that it ever needed at once.
func wantFlat(t *testing.T, who string, before usage, measure func() usage) {
	t.Helper()
	slack := usage{Threads: 2 * workers, ResidentKiB: 8 << 10, HeapKiB: 128}
	if testing.Short() {
		slack.ResidentKiB = 64 << 10 // the race detector's shadow
	}
	for deadline := time.Now().Add(jailtest.Patience / 4); ; time.Sleep(100 * time.Millisecond) {
		after := measure()
		flat := after.Descriptors <= before.Descriptors && after.Children <= before.Children && after.Goroutines <= before.Goroutines &&
			after.Threads <= before.Threads+slack.Threads &&
			after.ResidentKiB <= before.ResidentKiB+slack.ResidentKiB && after.HeapKiB <= before.HeapKiB+slack.HeapKiB
		if flat || time.Now().After(deadline) {
			if t.Logf("%s:\nbefore %+v\nafter  %+v", who, before, after); !flat {
				t.Errorf("%s grew", who)
			}
			return
		}
	}
}
