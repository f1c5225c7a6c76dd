//go:build linux && heavy

// Package inside holds the tests that package cgroups runs in its guests. They
// make cgroups and fork bombs, so anywhere else they do nothing.
package inside

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestMain(m *testing.M) {
	if line, _ := os.ReadFile("/proc/cmdline"); !slices.Contains(strings.Fields(string(line)), "jail.guest") {
		fmt.Println("these tests run only in the guests of test/cgroups")
		return
	}
	m.Run()
}

const (
	// hog fills a buffer of 200 MiB.
	hog = "dd if=/dev/zero of=/dev/null bs=200M count=1"
	// bomb doubles until it cannot. A shell that fails to fork exits, so the
	// last command makes the first one outlast the rest.
	bomb = "b() { b & b & wait; }; (b); exit 1"
	// siege takes every process that it can, and keeps them until it is killed.
	siege = "(while :; do sleep 999 & done) 2>/dev/null; echo full; exec sleep 999"
)

type outcome struct {
	jailtest.Result
	Limit string  `json:"limit"`
	Wall  float64 `json:"wall_seconds"`
	CPU   float64 `json:"cpu_seconds"`
	Peak  int64   `json:"peak_memory_bytes"`
}

// jail runs a script with these flags, and reads the report.
func jail(t *testing.T, flags, script string) outcome {
	t.Helper()
	report := t.TempDir() + "/report"
	args := append(strings.Fields(flags), "--report", report, "--", "sh", "-c", script)
	o := outcome{Result: jailtest.Run(t, exec.Command("jail", args...))}
	content, err := os.ReadFile(report)
	jailtest.Must(t, err)
	jailtest.Must(t, json.Unmarshal(content, &o))
	return o
}

// expect checks the status, the limit in the report, and words on stderr.
func (o outcome) expect(t *testing.T, status int, limit string, words ...string) {
	t.Helper()
	if o.Status != status || o.Limit != limit || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(o.Stderr, w) }) {
		t.Fatalf("want status %d, limit %q and %q; got limit %q from %v", status, limit, words, o.Limit, o.Result)
	}
}

// cgroups lists those that jail has made.
func cgroups() (found []string) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), "jail-") {
			found = append(found, name)
		}
		return nil // a cgroup may vanish meanwhile
	})
	return found
}

// leavesNothing checks, when the test ends, that no cgroup is left and that the
// test is in the one that it began in. Only systemd may take its time.
func leavesNothing(t *testing.T) {
	t.Helper()
	own := ownCgroup(t)
	t.Cleanup(func() {
		if _, err := os.Stat("/run/systemd/system"); err == nil {
			jailtest.Eventually(t, "the scopes to go", func() bool { return cgroups() == nil })
		}
		if left, now := cgroups(), ownCgroup(t); left != nil || now != own {
			t.Errorf("left %q, and moved from %q to %q", left, own, now)
		}
	})
}

func ownCgroup(t *testing.T) string {
	t.Helper()
	own, err := os.ReadFile("/proc/self/cgroup")
	jailtest.Must(t, err)
	return string(own)
}

func open(t *testing.T, p sandbox.Policy) *sandbox.Jail {
	t.Helper()
	j, err := p.Open(t.Context())
	jailtest.Must(t, err)
	t.Cleanup(func() { jailtest.Must(t, j.Close()) })
	return j
}

// withNeighbour runs a command in another jail for the length of the test. At
// the end that must still be able to fork, allocate and write, and know of no limit.
func withNeighbour(t *testing.T, without ...sandbox.Layer) {
	t.Helper()
	leavesNothing(t)
	policy := sandbox.Policy{Memory: 32 << 20, PIDs: 16, ScratchSize: 8 << 20, Without: without}
	policy.Notify = func(n sandbox.Notice) {
		if n.Kind == sandbox.NoticeLimit {
			t.Errorf("the neighbour was told: %s", n.Message)
		}
	}
	cmd := policy.Command(context.Background(), "sh", "-c", "read line; (dd if=/dev/zero of=/tmp/file bs=4M count=1) && true")
	stdin, err := cmd.StdinPipe()
	jailtest.Must(t, err)
	jailtest.Must(t, cmd.Start())
	t.Cleanup(func() {
		jailtest.Must(t, stdin.Close())
		if err := cmd.Wait(); err != nil {
			t.Errorf("the neighbour: %v", err)
		}
	})
}

func awaitLine(t *testing.T, r io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(r).ReadString('\n')
	jailtest.Must(t, err)
	return strings.TrimSpace(line)
}
