//go:build linux && heavy

package programs

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// TestStandardLibrary uses Go's own tests as a survey of the kernel's interface.
// One that passes unconfined has to pass in jail, or skip itself and be named
// in the docs.
func TestStandardLibrary(t *testing.T) {
	w := newUser(t, "go")
	page, err := os.ReadFile(recipesPage)
	jailtest.Must(t, err)
	for _, pkg := range []string{"os", "os/exec", "os/signal", "syscall"} {
		t.Run(pkg, func(t *testing.T) {
			goTest := []string{"go", "test", "-json", "-count=1", "-vet=off", pkg}
			outside := outcomes(t, w.Run(goTest...))
			inside := outcomes(t, w.Jail(append([]string{"--rw", ".", "--"}, goTest...)...))
			compared, passed := 0, 0
			for _, name := range slices.Sorted(maps.Keys(outside)) {
				if outside[name].action != "pass" {
					continue
				}
				compared++
				top, _, _ := strings.Cut(name, "/")
				switch got := inside[name]; {
				case got.action == "pass":
					passed++
				case got.action == "skip" && strings.Contains(string(page), "`"+top+"`"):
					t.Logf("%s skips itself, as documented", name)
				default:
					t.Errorf("%s passes unconfined, but in jail: %s\n%s", name, got.action, got.output)
				}
			}
			if compared == 0 {
				t.Fatal("no test passed unconfined")
			}
			t.Logf("of %d tests that pass unconfined, %d pass in jail", compared, passed)
		})
	}
}

// An outcome is how a test ended: "pass", "fail", "skip", or "" if it did not.
type outcome struct{ action, output string }

func outcomes(t *testing.T, r jailtest.Result) map[string]outcome {
	tests := map[string]outcome{}
	for line := range strings.Lines(r.Stdout) {
		var event struct{ Action, Test, Output string }
		jailtest.Must(t, json.Unmarshal([]byte(line), &event))
		if event.Test == "" {
			continue
		}
		test := tests[event.Test]
		test.output += event.Output
		if slices.Contains([]string{"pass", "fail", "skip"}, event.Action) {
			test.action = event.Action
		}
		tests[event.Test] = test
	}
	if len(tests) == 0 {
		t.Fatalf("no test ran: %v", r)
	}
	return tests
}
