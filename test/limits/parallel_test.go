//go:build linux

package limits_test

import (
	"context"
	"errors"
	"os/exec"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestMaxParallel(t *testing.T) {
	t.Parallel()
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		hold := func() *exec.Cmd {
			cmd := w.JailCommand("--max-parallel", "2", "--", "sh", "-c", "echo ready; exec sleep 999")
			stdout, err := cmd.StdoutPipe()
			jailtest.Must(t, err)
			jailtest.Must(t, cmd.Start())
			awaitLine(t, stdout)
			return cmd
		}
		kill := func(cmd *exec.Cmd) {
			jailtest.Must(t, cmd.Process.Kill())
			jailtest.Wait(t, cmd)
		}
		first, second := hold(), hold()
		defer kill(second)

		third := w.JailCommand("--max-parallel", "2", "--rw", ".", "--", "touch", "ran")
		stderr, err := third.StderrPipe()
		jailtest.Must(t, err)
		jailtest.Must(t, third.Start())
		if line := awaitLine(t, stderr); line != "jail: waiting for a free slot (--max-parallel 2)\n" {
			t.Errorf("it said %q", line)
		}
		run(t, w, "", "true").within(t, 0) // without the flag, a jail takes no slot
		if w.Exists("ran") {
			t.Error("a third jail ran")
		}
		kill(first)
		if status := jailtest.Wait(t, third); status != 0 || !w.Exists("ran") {
			t.Errorf("once a slot was free, the status was %d", status)
		}
	})
}

func TestMaxParallelInTheLibrary(t *testing.T) {
	ctx := asHost(t)
	policy := sandbox.Policy{MaxParallel: 1}
	// A launch that fails gives its slot back.
	if err := policy.Command(ctx, "no-such-program").Run(); !errors.Is(err, sandbox.ErrNotFound) {
		t.Fatalf("got %v", err)
	}
	j := open(ctx, t, policy)
	jailtest.Must(t, j.Command(ctx, "true").Run()) // in the jail's slot

	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	policy.Notify = func(sandbox.Notice) { giveUp() }
	err := policy.Command(waiting, "true").Run()
	if _, ok := errors.AsType[*sandbox.SetupError](err); !ok || !errors.Is(err, context.Canceled) {
		t.Fatalf("giving up the wait gave %v", err)
	}

	waited := false
	policy.Notify = func(n sandbox.Notice) { waited = n.Kind == sandbox.NoticeWaiting && j.Close() == nil }
	if err := policy.Command(ctx, "true").Run(); err != nil || !waited {
		t.Errorf("got %v; waited: %v", err, waited)
	}
}
