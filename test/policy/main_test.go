//go:build linux

// Package policy_test checks policy files, profiles, trust and dotenv files
// through the jail program, and that their reference and schema are whole.
package policy_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

var lineAndHint = regexp.MustCompile(`\Ajail: \PC+\nhint: \PC+\n\z`)

// refused wants status 125, and a message and a hint that hold each of texts.
func refused(t *testing.T, r jailtest.Result, texts ...string) {
	t.Helper()
	if r.Status != 125 || r.Stdout != "" || !lineAndHint.MatchString(r.Stderr) {
		t.Fatalf("want status 125 with one line and a hint: %v", r)
	}
	contains(t, r.Stderr, texts...)
}

func contains(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from:\n%s", text, got)
		}
	}
}

func prints(t *testing.T, r jailtest.Result, want string) {
	t.Helper()
	if got := r.OK(t); got != want {
		t.Errorf("want the output %q: %v", want, r)
	}
}

// sh runs a script in a jail with these flags.
func sh(w *jailtest.World, script string, flags ...string) jailtest.Result {
	return w.Jail(append(flags, "--", "sh", "-c", script)...)
}

// jailIn runs jail in a folder of the project's.
func jailIn(t *testing.T, w *jailtest.World, dir string, args ...string) jailtest.Result {
	t.Helper()
	cmd := w.JailCommand(args...)
	cmd.Dir = w.Path(dir)
	return jailtest.Run(t, cmd)
}
