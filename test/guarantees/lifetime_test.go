//go:build linux

package guarantees_test

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

// outlived runs cmd, and reports whether anything still holds its output at the
// moment that it returns. Its input stays open until then.
func outlived(t *testing.T, cmd *exec.Cmd) bool {
	t.Helper()
	input, _ := pipe(t)
	output, held := pipe(t)
	cmd.Stdin, cmd.Stdout = input, held
	jailtest.Run(t, cmd).OK(t)
	jailtest.Must(t, held.Close())

	state := []unix.PollFd{{Fd: int32(output.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(state, 0)
	jailtest.Must(t, err)
	return state[0].Revents&unix.POLLHUP == 0
}

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	jailtest.Must(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() }) // either may be closed already
	return r, w
}

// checkNoLitter points the places for temporary files into the world, and
// returns a check that nothing in the world has changed, even for a moment.
func checkNoLitter(t *testing.T, w *jailtest.World) func() {
	t.Helper()
	w.Env = append(w.Env, "TMPDIR="+w.Mkdir("../tmp"), "XDG_RUNTIME_DIR="+w.Mkdir("../run"))
	w.Write(".env", secret)
	return jailtest.Freeze(t, w.Root)
}

func TestLifetimeDaemonsEndBeforeJailReturns(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		if !outlived(t, w.TryCommand("detach")) {
			t.Fatal("the control left no daemon")
		}
		defer checkNoLitter(t, w)()
		for range 20 {
			if outlived(t, w.TryInCommand(grant(), "detach")) {
				t.Fatal("the daemon was alive when jail returned")
			}
		}
	})
}

// A command that could make jail's own folders could approve its own policies,
// so jail makes them first. They are the only thing that it may leave.
func TestLifetimeAGrantedHomeGainsOnlyJailsOwnFolders(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		flags := grant("--rw", w.Home)
		for _, name := range ownFolders {
			w.TryIn(flags, "create", w.Home+"/"+name+"/planted").Expect(t, unix.EROFS)
			w.Try("create", w.Home+"/"+name+"/control").Expect(t, 0)
		}
		for dir, want := range map[string]string{
			".": ".config .local", ".config": "jail", ".local": "state", ".local/state": "jail",
			".config/jail": "control", ".local/state/jail": "control",
		} {
			equal(t, "~/"+dir, w.Try("list", w.Home+"/"+dir).Expect(t, 0), want)
		}
	})
}

// killed sends SIGKILL to cmd after a delay, or when it is "ready". The result is
// ETIMEDOUT if any process that descends from it is left after the grace.
func killed(w *jailtest.World, when string, grace time.Duration, cmd *exec.Cmd) jailtest.Result {
	return w.Try(append(do("orphan", when, grace.String()), cmd.Args...)...)
}

func TestLifetimeJailIsKilledWhileTheCommandRuns(t *testing.T) {
	for name, flags := range map[string][]string{"default": grant(), "host network": grant("--net", "host")} {
		t.Run(name, func(t *testing.T) {
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
				killed(w, "ready", 100*time.Millisecond, w.TryCommand("detach-and-linger")).Expect(t, unix.ETIMEDOUT)

				defer checkNoLitter(t, w)()
				killed(w, "ready", jailtest.Patience, w.TryInCommand(flags, "detach-and-linger")).Expect(t, 0)
			})
		})
	}
}

func TestLifetimeJailIsKilledAtEachMomentOfItsStart(t *testing.T) {
	const tries = 200
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		killed(w, "ready", 100*time.Millisecond, w.TryCommand("detach-and-linger")).Expect(t, unix.ETIMEDOUT)

		defer checkNoLitter(t, w)()
		sweep := func(span time.Duration, tries int) {
			for i := range tries {
				delay := span * time.Duration(i) / time.Duration(tries-1)
				killed(w, delay.String(), jailtest.Patience, w.TryInCommand(grant(), "detach-and-linger")).Expect(t, 0)
			}
		}
		sweep(10*time.Millisecond, tries)

		// On a slow machine, the first 10 ms are only a part of the start.
		start := time.Now()
		w.TryIn(grant(), "nothing").Expect(t, 0)
		sweep(time.Since(start), tries/4)
	})
}
