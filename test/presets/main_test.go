//go:build linux

// Package presets_test checks the presets of --allow-net. Every mirror is in a
// network of the test's own.
package presets_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

const password = "made-up-password"

// prepare puts the system's programs first, since root's own may be out of an
// ordinary user's reach.
func prepare(w *jailtest.World, env ...string) *jailtest.World {
	w.Env = slices.Concat(w.Env, []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, env)
	return w
}

// hosts returns what a policy allows, in order.
func hosts(t *testing.T, w *jailtest.World, flags string) string {
	t.Helper()
	var policy sandbox.Resolved
	jailtest.Must(t, json.Unmarshal([]byte(w.Jail(strings.Fields("policy --json "+flags)...).OK(t)), &policy))
	var allowed []string
	for _, c := range policy.Crossings {
		if c.Kind == "allow-net" {
			allowed = append(allowed, c.Target)
		}
	}
	slices.Sort(allowed)
	return strings.Join(allowed, " ")
}

func expectHosts(t *testing.T, w *jailtest.World, flags, want string) {
	t.Helper()
	if got := hosts(t, w, flags); got != want {
		t.Errorf("%s allows %q, want %q", flags, got, want)
	}
}

func script(t *testing.T, w *jailtest.World, flags, text string) jailtest.Result {
	t.Helper()
	r := w.Jail(append(strings.Fields(flags), "--", "sh", "-ec", text)...)
	if strings.Contains(r.Stdout+r.Stderr, password) {
		t.Errorf("the password got out: %v", r)
	}
	return r
}

func expectOutput(t *testing.T, r jailtest.Result, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.OK(t)+r.Stderr, part) {
			t.Errorf("want %q: %v", part, r)
		}
	}
}

func expectRefusal(t *testing.T, w *jailtest.World, flags, want string) {
	t.Helper()
	if r := script(t, w, flags, "echo ran"); r.Status != 125 || !strings.Contains(r.Stderr, want) {
		t.Errorf("want a refusal with %q: %v", want, r)
	}
}
