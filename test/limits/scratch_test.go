//go:build linux

package limits_test

import (
	"errors"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestScratchSize(t *testing.T) {
	t.Parallel()
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		const flags = "--scratch-size 1M"
		w.Write(w.Home+"/.cache/go-build/entry", "warm")
		for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm", "~"} {
			o := run(t, w, flags, "head -c 2M /dev/zero >"+dir+"/.fill")
			o.reached(t, 1, "--scratch-size 1MiB")
			says(t, o.Result, 1, "No space left")
		}
		for name, script := range map[string]string{
			"the folders share it": "head -c 600K /dev/zero >/tmp/a && head -c 600K /dev/zero >/dev/shm/b",
			"empty files count":    "cd /tmp && seq 5000 | xargs touch 2>/dev/null || exit 1",
			"caches count":         "head -c 2M /dev/zero >~/.cache/go-build/fill",
		} {
			t.Run(name, func(t *testing.T) { run(t, w, flags, script).reached(t, 1, "--scratch-size 1MiB") })
		}
		run(t, w, flags, "head -c 800K /dev/zero >/tmp/a && head -c 2M /dev/zero >granted").within(t, 0)
		run(t, w, flags, "exit 1").within(t, 1)
		says(t, run(t, w, flags+" --without namespaces", "true").Result, 125, "cannot enforce --scratch-size 1MiB")
	})
}

func TestScratchSizeInAWarmJail(t *testing.T) {
	ctx := asHost(t)
	j := open(ctx, t, sandbox.Policy{ScratchSize: 1 << 20})
	err := j.Command(ctx, "sh", "-c", "head -c 2M /dev/zero >/tmp/fill").Run()
	if exit, ok := errors.AsType[*sandbox.ExitError](err); !ok || exit.Limit != sandbox.LimitScratchSize {
		t.Fatalf("got %v", err)
	}
	jailtest.Must(t, j.Command(ctx, "sh", "-c", "rm /tmp/fill && head -c 800K /dev/zero >/tmp/fits").Run())
}
