//go:build linux

// Package explain_test runs --explain, jail learn and jail why against the kernel.
package explain_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

// explain runs a script with --rw . and --explain, and returns its denials in order.
func explain(t *testing.T, w *jailtest.World, script string, flags ...string) ([]sandbox.Denial, jailtest.Result) {
	t.Helper()
	file := w.Root + "/report.json"
	r := w.Jail(slices.Concat([]string{"--rw", ".", "--explain", "--report", file}, flags, []string{"--", "sh", "-c", script})...)
	if r.Status == 125 {
		t.Fatal(r)
	}
	var report struct{ Notices []sandbox.Notice }
	jailtest.Must(t, json.Unmarshal([]byte(w.Read(file)), &report))
	var denials []sandbox.Denial
	for _, n := range report.Notices {
		if n.Kind == sandbox.NoticeDenied {
			denials = append(denials, *n.Denial)
		}
	}
	return denials, r
}

// brief spells each denial as "KIND SUBJECT: FLAG VALUE", with paths from the
// world's root, and " !" after one that has a warning.
func brief(w *jailtest.World, denials []sandbox.Denial) (lines []string) {
	for _, d := range denials {
		line := strings.TrimSpace(string(d.Kind) + " " + d.Subject + ": " + d.Flag + " " + d.Value)
		if d.Warning != "" {
			line += " !"
		}
		lines = append(lines, strings.ReplaceAll(line, w.Root+"/", ""))
	}
	return lines
}

func expectDenials(t *testing.T, w *jailtest.World, script string, flags []string, want ...string) {
	t.Helper()
	denials, r := explain(t, w, script, flags...)
	if got := brief(w, denials); !slices.Equal(got, want) {
		t.Errorf("denials = %q, want %q\n%v", got, want, r)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
