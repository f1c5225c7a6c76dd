//go:build linux

// Package limits_test tests the limits that need no cgroup. It starts no fork
// bomb and makes no cgroup: test/cgroups does both, in guests.
package limits_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

// An outcome is a run of jail, with its report.
type outcome struct {
	jailtest.Result
	report struct {
		Status  int              `json:"status"`
		Signal  int              `json:"signal"`
		Limit   string           `json:"limit"`
		Wall    float64          `json:"wall_seconds"`
		CPU     float64          `json:"cpu_seconds"`
		Peak    int64            `json:"peak_memory_bytes"`
		Layers  []sandbox.Layer  `json:"layers"`
		Notices []sandbox.Notice `json:"notices"`
	}
}

// run runs a shell script in the project, with these flags.
func run(t *testing.T, w *jailtest.World, flags, script string) outcome {
	t.Helper()
	report := w.Outside + "/report"
	o := outcome{Result: w.Jail(append(strings.Fields(flags), "--rw", ".", "--report", report, "--", "sh", "-c", script)...)}
	jailtest.Must(t, json.Unmarshal([]byte(w.Read(report)), &o.report))
	return o
}

// reached checks that a limit, spelled as its flag, is named everywhere.
func (o outcome) reached(t *testing.T, status int, flag string) {
	t.Helper()
	limit, _, _ := strings.Cut(flag[2:], " ")
	says(t, o.Result, status, "jail: the command reached "+flag+" (wall time ", ", CPU time ", ", peak memory ")
	noticed := slices.ContainsFunc(o.report.Notices, func(n sandbox.Notice) bool { return n.Kind == sandbox.NoticeLimit && n.Subject == limit })
	if r := o.report; r.Status != status || r.Limit != limit || !noticed || r.Wall <= 0 || r.Peak <= 0 {
		t.Fatalf("the report has %+v\n%v", r, o.Result)
	}
}

// within checks that no limit is named anywhere.
func (o outcome) within(t *testing.T, status int) {
	t.Helper()
	if o.Status != status || o.report.Limit != "" || strings.Contains(o.Stderr, "reached") {
		t.Fatalf("want status %d and no limit; the report has %+v\n%v", status, o.report, o.Result)
	}
}

func says(t *testing.T, r jailtest.Result, status int, words ...string) {
	t.Helper()
	for _, want := range words {
		if r.Status != status || !strings.Contains(r.Stderr, want) {
			t.Fatalf("want status %d and %q: %v", status, want, r)
		}
	}
}

// asHost readies the test to use the library, away from the real home.
func asHost(t *testing.T) context.Context {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", "")
	ctx, cancel := context.WithTimeout(t.Context(), jailtest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func open(ctx context.Context, t *testing.T, p sandbox.Policy) *sandbox.Jail {
	t.Helper()
	j, err := p.Open(ctx)
	jailtest.Must(t, err)
	t.Cleanup(func() { jailtest.Must(t, j.Close()) })
	return j
}

func awaitLine(t *testing.T, r io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(r).ReadString('\n')
	jailtest.Must(t, err)
	return line
}
