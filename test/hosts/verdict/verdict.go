//go:build linux && heavy

// Package verdict checks that jail probe and a launch agree about a host.
package verdict

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/jail/jail/internal/guest"
)

// A Host runs a shell script, with jail on PATH and a home that it can write.
type Host func(t testing.TB, script string) guest.Result

// A Report is the output of jail probe --json.
type Report struct {
	Version     int
	OK          bool
	Kernel      string
	LandlockABI int `json:"landlock_abi"`
	Guarantees  []struct{ Name, State string }
	Problem     Problem
}

// A Problem is a report's diagnosis.
type Problem struct{ Cause, Layer, Reason, Fix string }

// Pasted returns the lines of the fix that are meant to be copied.
func (p Problem) Pasted(t testing.TB) string {
	t.Helper()
	var pasted string
	for line := range strings.Lines(p.Fix) {
		if text, ok := strings.CutPrefix(line, "  "); ok {
			pasted += text
		}
	}
	if pasted == "" {
		t.Fatalf("the fix has nothing to copy:\n%s", p.Fix)
	}
	return pasted
}

// WayOut returns the flag with which the fix offers to run with less.
func (p Problem) WayOut(t testing.TB) string {
	t.Helper()
	flag := "--without " + p.Layer
	if !strings.Contains(p.Fix, flag) {
		t.Fatalf("the fix does not offer %s:\n%s", flag, p.Fix)
	}
	return flag
}

// InProject starts a script in a new, empty folder, whose parent is new too.
const InProject = `cd "$(mktemp -d "$HOME/XXXXXX")" && mkdir project && cd project || exit 99` + "\n"

func (h Host) probe(t testing.TB, flags string, status int) Report {
	t.Helper()
	result := h(t, InProject+"jail probe --json --rw . "+flags)
	var report Report
	err := json.Unmarshal([]byte(result.Stdout), &report)
	if err != nil || result.Status != status || report.Version != 1 || report.OK != (status == 0) {
		t.Fatalf("want a report and status %d (%v):\n%s", status, err, result)
	}
	return report
}

// The command shows that it ran in two ways, since a jail that is half built
// could lose either. It also tries to write outside the project.
func (h Host) launch(t testing.TB, flags string) guest.Result {
	t.Helper()
	return h(t, InProject+`echo kept >"$PWD.outside"
jail --rw . `+flags+` -- sh -c 'echo ran; echo wrote >mark; (echo changed >"$1") 2>/dev/null; exit 7' sh "$PWD.outside"
status=$?; cat mark "$PWD.outside" 2>/dev/null; exit $status`)
}

// Runs checks that the probe passes and that a command runs confined.
func (h Host) Runs(t testing.TB, flags string) Report {
	t.Helper()
	report := h.probe(t, flags, 0)
	result := h.launch(t, flags)
	if result.Status != 7 || result.Stdout != "ran\nwrote\nkept\n" {
		t.Fatalf("the probe passed, but the command did not run confined:\n%s", result)
	}
	if weaker := strings.Contains(flags, "--without"); weaker && result.Stderr == "" {
		t.Errorf("jail ran with less and did not say so:\n%s", result)
	} else if flags == "" && result.Stderr != "" {
		t.Errorf("a clean run printed something:\n%s", result)
	}
	return report
}

// Refuses checks that the probe finds the cause, and that a launch gives the
// same reason and fix, and does not run its command.
func (h Host) Refuses(t testing.TB, flags, cause string) Problem {
	t.Helper()
	problem := h.probe(t, flags, 1).Problem
	if problem.Cause != cause {
		t.Fatalf("want the cause %s, got %+v", cause, problem)
	}
	result := h.launch(t, flags)
	if result.Status != 125 || result.Stdout != "kept\n" {
		t.Fatalf("the probe failed, but the launch was not refused:\n%s", result)
	}
	for line := range strings.Lines(problem.Reason + "\n" + problem.Fix) {
		if !strings.Contains(result.Stderr, strings.TrimSpace(line)) {
			t.Fatalf("the launch does not say %q:\n%s", line, result)
		}
	}
	if strings.Contains(result.Stderr, "dropped") {
		t.Errorf("a command that never ran is said to have left files:\n%s", result)
	}
	t.Logf("refused:\n%s", result.Stderr)
	return problem
}
