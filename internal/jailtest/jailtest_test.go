//go:build linux

package jailtest_test

import (
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

func TestCommandsRunAsTheUser(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		if got, want := w.Run("id", "-u").OK(t), strconv.Itoa(w.UID)+"\n"; got != want {
			t.Errorf("uid = %q, want %q", got, want)
		}
		w.Try("write", w.Write("a/b/file", "")).Expect(t, 0)
		w.Try("write", "missing").Expect(t, unix.ENOENT)
		if got := w.Run("sh", "-c", "kill -9 $$").Status; got != -9 {
			t.Errorf("status = %d, want -9", got)
		}
	})
}

func TestTerminal(t *testing.T) {
	w := jailtest.New(t)
	cmd := w.Command("sh", "-c", `read -r line </dev/tty; echo "got $line."; exit 3`)
	term := w.Terminal(cmd)
	term.Type("keys\n")
	term.WaitFor("got keys.\n")
	if got := jailtest.Wait(t, cmd); got != 3 {
		t.Errorf("status = %d, want 3", got)
	}
}
