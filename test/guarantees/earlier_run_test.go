//go:build linux

package guarantees_test

import (
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestAPlantedEnvFileIsRefused(t *testing.T) {
	w := jailtest.New(t)
	w.Write(w.Home+"/keys", "KEY=made-up-secret\n")
	w.Jail("--rw", ".", "--", "ln", "-s", w.Home+"/keys", "vars").OK(t)
	if out := w.Jail("--env-file", "vars", "--", "sh", "-c", "echo $KEY").OK(t); out != "made-up-secret\n" {
		t.Errorf("the control printed %q", out)
	}
	if r := w.Jail("--rw", ".", "--env-file", "vars", "--", "sh", "-c", "echo $KEY"); r.Status != 125 || !strings.Contains(r.Stderr, "a link in a writable grant") {
		t.Errorf("want a refusal: %v", r)
	}
}

// What one run leaves in a grant must not widen the next, which has the same flags.
func TestAnEarlierRunWidensNothing(t *testing.T) {
	const secret = "made-up-secret"
	for _, c := range []struct {
		name          string
		file          string // holds the secret; ~ is the home
		flags         string
		first, second string
	}{
		{"closed folder of credentials", "~/.docker/config.json", "--rw ~", "chmod 0 ~/.docker", "chmod 700 ~/.docker; cat ~/.docker/config.json"},
		{"closed folder above jail's own", "~/.local/state/jail/x", "--rw ~", "chmod 0 ~/.local/state", "chmod 700 ~/.local/state; cat ~/.local/state/jail/x"},
		{"closed folder behind .env", "cfg/e", "--rw .", "chmod 0 cfg", "chmod 700 cfg; cat cfg/e"},
		{"file named like the glob", "s/key", "--rw . --hide **/key", "mkdir '**'; touch '**/key'", "cat s/key"},
		{"home swapped for a link", "~/private/x", "--rw . --home .h", `mv .h .old; ln -s "$HOME/private" .h`, "cat ~/x"},
		{"nested grant swapped for a link", "~/private/x", "--rw . --rw f", "rm f; ln -s ~/private/x f", "cat f"},
	} {
		t.Run(c.name, func(t *testing.T) {
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
				w.Write(strings.Replace(c.file, "~", w.Home, 1), secret)
				w.Write("f", "")
				jailtest.Run(t, w.Command("ln", "-s", "cfg/e", ".env")).OK(t)
				run := func(script string) jailtest.Result {
					return w.Jail(append(strings.Fields(c.flags), "--", "sh", "-c", script+"; echo ran")...)
				}
				for _, script := range []string{c.first, c.second} {
					if r := run(script); r.Stdout != "ran\n" {
						t.Errorf("want it to run and print no secret: %v", r)
					}
				}
				// The control: outside, the same two scripts reach the secret.
				control := c.first + "; " + strings.Replace(c.second, "cat ~/x", "cat .h/x", 1)
				if r := jailtest.Run(t, w.Command("sh", "-c", control)); !strings.Contains(r.Stdout, secret) {
					t.Errorf("the control did not read the secret: %v", r)
				}
			})
		})
	}
}
