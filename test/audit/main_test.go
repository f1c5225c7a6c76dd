//go:build linux

// Package audit_test checks --audit, Policy.Observe and jail log.
package audit_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

// run runs a script in a jail that can write the project, and logs to "log" there.
func run(w *jailtest.World, script string, flags ...string) jailtest.Result {
	return w.Jail(slices.Concat([]string{"--rw", ".", "--audit", "log"}, flags, []string{"--", "sh", "-c", script})...)
}

// parse fails the test unless every line is an event.
func parse(t *testing.T, log string) (events []sandbox.Event) {
	t.Helper()
	for line := range strings.Lines(log) {
		var e sandbox.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("%v: %q", err, line)
		}
		events = append(events, e)
	}
	return events
}

func kinds(events []sandbox.Event) string {
	var words []string
	for _, e := range events {
		words = append(words, string(e.Kind))
	}
	return strings.Join(words, " ")
}

// A summary is part of what `jail log --json` prints.
type summary struct {
	Events, Jails, Explained int

	Commands    []struct{ Args []string }
	Connections []struct {
		SentBytes int64 `json:"sent_bytes"`
	}
	Secrets []*struct {
		Name, Host string
		Count      int
	}
	Warnings []struct{ Kind, Subject string }
}

func summarise(t *testing.T, w *jailtest.World) (s summary) {
	t.Helper()
	jailtest.Must(t, json.Unmarshal([]byte(w.Jail("log", "--json", "log").OK(t)), &s))
	return s
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
}

func refused(t *testing.T, r jailtest.Result, why string) {
	t.Helper()
	if r.Status != 125 || !strings.Contains(r.Stderr, why) {
		t.Errorf("want a refusal with %q: %v", why, r)
	}
}
