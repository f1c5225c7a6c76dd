//go:build linux

package limits_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestMaxOutput(t *testing.T) {
	t.Parallel()
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		o := run(t, w, "--max-output 1K", "exec yes")
		if o.reached(t, 137, "--max-output 1KiB"); o.Stdout != strings.Repeat("y\n", 512) {
			t.Errorf("got %d bytes", len(o.Stdout))
		}
		o = run(t, w, "--max-output 5B", "printf 123; printf 45 >&2")
		if o.within(t, 0); o.Stdout != "123" || o.Stderr != "45" {
			t.Errorf("output that just fits: %v", o.Result)
		}
		// Both streams count, and a command that ends by itself does not get away.
		run(t, w, "--max-output 5B", "printf 123; printf 456 >&2").reached(t, 137, "--max-output 5B")
		run(t, w, "--max-output 5B", "head -c 100000 /dev/zero >file").within(t, 0)
	})
}

func TestMaxOutputToAFile(t *testing.T) {
	t.Parallel()
	w := jailtest.New(t)
	argv := append([]string{"sh", "-c", `"$@" >log`, "sh"}, jailtest.JailArgv(t, "--max-output", "100K", "--", "yes")...)
	says(t, w.Run(argv...), 137, "--max-output 100KiB")
	if size := len(w.Read("log")); size != 100<<10 {
		t.Errorf("the file has %d bytes", size)
	}
}

func TestMaxOutputEndsWithItsReader(t *testing.T) {
	t.Parallel()
	w := jailtest.New(t)
	argv := append([]string{"sh", "-c", `{ "$@"; echo $? >status; } | head -n 1`, "sh"}, jailtest.JailArgv(t, "--max-output", "1T", "--", "yes")...)
	if r := w.Run(argv...); r.Stdout != "y\n" || r.Stderr != "" || w.Read("status") != "141\n" {
		t.Errorf("status %s after %v", w.Read("status"), r)
	}
}

func TestMaxOutputInTheLibrary(t *testing.T) {
	ctx := asHost(t)
	policy := sandbox.Policy{MaxOutput: 200_000} // more than a pipe holds
	j := open(ctx, t, policy)
	for name, command := range map[string]func(script string) *sandbox.Cmd{
		"one-shot": func(script string) *sandbox.Cmd { return policy.Command(ctx, "sh", "-c", script) },
		"warm":     func(script string) *sandbox.Cmd { return j.Command(ctx, "sh", "-c", script) },
	} {
		for way, collect := range map[string]func(*sandbox.Cmd) ([]byte, error){
			"Output": (*sandbox.Cmd).Output, "CombinedOutput": (*sandbox.Cmd).CombinedOutput, "StdoutPipe": throughPipe,
		} {
			t.Run(name+"/"+way, func(t *testing.T) {
				out, err := collect(command("yes & wait"))
				if exit, ok := errors.AsType[*sandbox.ExitError](err); !ok || exit.Limit != sandbox.LimitMaxOutput || len(out) != 200_000 {
					t.Errorf("got %d bytes and %v", len(out), err)
				}
				// Each command has an allowance of its own.
				if out, err := collect(command("head -c 200000 /dev/zero")); err != nil || len(out) != 200_000 {
					t.Errorf("got %d bytes and %v", len(out), err)
				}
			})
		}
	}
}

func throughPipe(cmd *sandbox.Cmd) ([]byte, error) {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	out, err := io.ReadAll(stdout)
	return out, errors.Join(err, cmd.Wait())
}
