//go:build linux

package policy_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestSetupRunsOncePerHomeAndText(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		w.Write("p.toml", "home = 'home'\nsetup = ['echo a >>~/log; echo noise', 'cat >>~/log; echo b >>~/log']")
		w.Jail("probe", "--policy", "p.toml").OK(t)
		w.Jail("policy", "--policy", "p.toml").OK(t)
		if w.Exists("home/log") {
			t.Error("a verb that runs nothing ran the setup")
		}
		cmd := w.JailCommand("--policy", "p.toml", "--", "cat", w.Home+"/log", "-")
		cmd.Stdin = strings.NewReader("input\n")
		first := jailtest.Run(t, cmd)
		prints(t, first, "a\nb\ninput\n")
		contains(t, first.Stderr, "preparing the home: echo a")
		if r := sh(w, "cat ~/log", "--policy", "p.toml"); r.Stdout != "a\nb\n" || r.Stderr != "" {
			t.Errorf("a prepared home was prepared again: %v", r)
		}
		prints(t, sh(w, "cat ~/log", "--policy", "p.toml", "--home", "other"), "a\nb\n")
		w.Write("p.toml", "home = 'home'\nsetup = 'echo c >>~/log'")
		prints(t, sh(w, "cat ~/log", "--policy", "p.toml"), "a\nb\nc\n")
	})
}

func TestSetupIsConfinedAndItsFailureStopsTheRun(t *testing.T) {
	w := jailtest.New(t)
	w.Write("p.toml", "home = 'home'\nro = '"+w.Outside+"'\nsetup = 'touch "+w.Outside+"/new'")
	for range 2 {
		refused(t, sh(w, "echo ran", "--quiet", "--policy", "p.toml"), "the setup command `touch", "exit status 1", "Read-only file system")
	}
	w.Write("p.toml", "setup = 'true'")
	refused(t, sh(w, "echo ran", "--policy", "p.toml"), "no kept home", "set home")
}

func TestJailsThatStartTogetherShareOneSetup(t *testing.T) {
	w := jailtest.New(t)
	w.Write("p.toml", "home = 'home'\nsetup = 'echo a >>~/log; sleep 0.3; touch ~/done'")
	var cmds []*exec.Cmd
	for range 4 {
		cmd := w.JailCommand("--policy", "p.toml", "--", "test", "-e", w.Home+"/done")
		jailtest.Must(t, cmd.Start())
		cmds = append(cmds, cmd)
	}
	for _, cmd := range cmds {
		if status := jailtest.Wait(t, cmd); status != 0 {
			t.Errorf("a command ended with %d", status)
		}
	}
	if log := w.Read("home/log"); log != "a\n" {
		t.Errorf("the setup left %q", log)
	}
}

func TestACommandCannotTurnTheSetupAgainstTheHost(t *testing.T) {
	jailtest.Need(t, "flock")
	w := jailtest.New(t)
	w.Write("p.toml", "home = 'home'\nsetup = 'true'")
	victim := w.Write(w.Outside+"/file", "text")
	unchanged := jailtest.Freeze(t, w.Outside)
	for _, plant := range []string{"ln -s " + victim, "mkfifo", "touch"} {
		sh(w, "rm ~/.jail-setup && "+plant+" ~/.jail-setup", "--policy", "p.toml").OK(t)
	}
	unchanged()

	input, keepOpen, err := os.Pipe()
	jailtest.Must(t, err)
	defer input.Close()
	holder := w.JailCommand("--policy", "p.toml", "--", "flock", w.Home, "sh", "-c", "touch ~/locked; cat")
	holder.Stdin = input
	jailtest.Must(t, holder.Start())
	jailtest.Eventually(t, "the lock", func() bool { return w.Exists("home/locked") })
	sh(w, "true", "--policy", "p.toml").OK(t)
	jailtest.Must(t, keepOpen.Close())
	jailtest.Wait(t, holder)
}
