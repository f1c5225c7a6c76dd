//go:build linux

package terminal_test

import (
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// suspendsCleanly stops and continues a full-screen program.
func (u *user) suspendsCleanly(cooked func() bool) {
	u.t.Helper()
	raw := u.modes()
	if cooked() {
		u.t.Fatal("the program has not set its modes")
	}
	u.Type(ctrlZ)
	u.stops()
	if !cooked() {
		u.t.Fatalf("the shell is left with the modes %+v", u.modes())
	}
	u.fg()
	jailtest.Eventually(u.t, "the program's modes", func() bool { return u.modes() == raw })
}

func (u *user) loginWithScreen() (cooked func() bool) {
	u.t.Helper()
	u.Env = append(u.Env, "TERM=vt100")
	u.login()
	modes := u.modes()
	return func() bool { return u.modes() == modes }
}

func TestVim(t *testing.T) {
	jailtest.Need(t, "vim")
	const vim = "run vim -u NONE -i NONE -n -N file"
	for name, line := range map[string]string{"shell": vim, "script": "./script"} {
		t.Run(name, func(t *testing.T) {
			compare(t, func(u *user) {
				u.Write("file", "original\n")
				u.Script("script", vim+"; exit")
				cooked := u.loginWithScreen()
				u.enter(line)
				u.WaitFor("original")
				u.suspendsCleanly(cooked)
				u.WaitFor("original")
				u.Resize(30, 100)
				u.WaitFor("original")
				u.Type(":call setline(1, &columns)\r:wq\r")
				u.ends(0)
				if got := u.Read("file"); got != "100\n" || !cooked() {
					u.t.Errorf("the file holds %q, and the modes are %+v", got, u.modes())
				}
			})
		})
	}
}

func TestLess(t *testing.T) {
	jailtest.Need(t, "less")
	for _, line := range []string{"run ./lines | less", "./lines | run less", "run ./lines | run less"} {
		t.Run(line, func(t *testing.T) {
			compare(t, func(u *user) {
				u.perl("lines", `print "line $_.\n" for 1 .. 100; idle("go")`)
				cooked := u.loginWithScreen()
				u.enter(line)
				u.WaitFor("line 23.")
				u.Type(" ")
				u.WaitFor("line 46.")
				u.await("less", "S")
				u.suspendsCleanly(cooked)
				u.WaitFor("line 46.")
				u.Write("go", "")
				u.Type("G")
				u.WaitFor("line 100.")
				u.Type("q")
				u.ends(0)
				if !cooked() {
					u.t.Errorf("less left the modes %+v", u.modes())
				}
			})
		})
	}
}
