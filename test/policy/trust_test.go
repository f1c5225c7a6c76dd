//go:build linux

package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// trusted makes the project a repository with an approved jail.toml.
func trusted(t *testing.T, w *jailtest.World, policy string) string {
	t.Helper()
	jailtest.Need(t, "git")
	w.Run("git", "init", "-q").OK(t)
	w.Write("jail.toml", policy)
	return w.Jail("trust").OK(t)
}

func TestAProjectFileCountsOnlyOnceApproved(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		const policy = "rw = '.'\nenv = 'A=1 2'"
		w.Write("jail.toml", policy)
		for _, args := range [][]string{{"--", "true"}, {"--profile", "codex", "--", "true"}, {"policy"}, {"probe"}, {"start", "a"}} {
			refused(t, w.Jail(args...), "you have not approved it", "jail trust")
		}
		prints(t, sh(w, "echo $A", "--policy", "/dev/null"), "\n")

		contains(t, trusted(t, w, policy), "--rw "+w.Project+" (jail.toml:1)", "--env 'A=1 2' (jail.toml:2)")
		prints(t, sh(w, "echo $A"), "1 2\n")
		prints(t, jailIn(t, w, w.Mkdir("a/b"), "--", "printenv", "A"), "1 2\n")

		// The same text elsewhere grants other folders.
		w.Write(w.Outside+"/jail.toml", policy)
		refused(t, jailIn(t, w, w.Outside, "--", "true"), "you have not approved it")

		w.Write("jail.toml", "broken")
		w.Jail("trust", "--revoke").OK(t)
		w.Write("jail.toml", policy)
		refused(t, sh(w, "true"), "you have not approved it")
	})
}

func TestEveryChangeNeedsANewApproval(t *testing.T) {
	relink := func(w *jailtest.World, name string) {
		w.Run("rm", "-rf", name).OK(t)
		w.Symlink(w.Outside, name)
	}
	for want, change := range map[string]func(w *jailtest.World){
		"jail.toml has changed":   func(w *jailtest.World) { w.Write("jail.toml", "net = 'host'") },
		"base.toml has changed":   func(w *jailtest.World) { w.Write("base.toml", "net = 'host'") },
		"vars has changed":        func(w *jailtest.World) { w.Write("vars", "A=2") },
		"codex.toml has changed":  func(w *jailtest.World) { w.Write(w.Home+"/.config/jail/codex.toml", "net = 'host'") },
		"folder leads elsewhere":  func(w *jailtest.World) { relink(w, "folder") },
		"link leads elsewhere":    func(w *jailtest.World) { relink(w, "link") },
		"home leads elsewhere":    func(w *jailtest.World) { relink(w, "home") },
		"private leads elsewhere": func(w *jailtest.World) { relink(w, "private") },
		"damaged": func(w *jailtest.World) {
			records, _ := filepath.Glob(w.Home + "/.local/state/jail/trust/*.json")
			w.Write(records[0], "{")
		},
	} {
		t.Run(want, func(t *testing.T) {
			w := jailtest.New(t)
			w.Write("base.toml", "extends = 'codex'")
			w.Write("vars", "A=1")
			w.Symlink(w.Mkdir("folder"), "link")
			shown := trusted(t, w, "extends = 'base.toml'\nenv-file = 'vars'\nrw = 'folder'\nro = 'link'\nhome = 'home'\nhide = 'private'")
			contains(t, shown, "link, which leads to "+w.Path("folder"), "--allow-net api.openai.com:443")
			w.Jail("policy").OK(t)
			change(w)
			refused(t, sh(w, "true"), want, "jail trust")
			w.Jail("trust").OK(t)
			w.Jail("policy").OK(t)
		})
	}
}

func TestAnUnapprovedFileHasNoOtherFileRead(t *testing.T) {
	w := jailtest.New(t)
	w.Write(w.Home+"/token", "hunter2 = 1")
	for _, want := range []string{"you have not approved it", "jail.toml has changed"} {
		w.Write("jail.toml", "extends = '~/token'")
		r := sh(w, "true")
		if refused(t, r, want); strings.Contains(r.Stderr, "hunter2") {
			t.Errorf("the message quotes the file: %v", r)
		}
		trusted(t, w, "rw = '.'")
	}
}

func TestTrustWaitsOnNoPipeAndEscapesWhatItShows(t *testing.T) {
	w := jailtest.New(t)
	w.Run("mkfifo", "pipe").OK(t)
	for _, policy := range []string{"extends = './pipe'", "env-file = 'pipe'", "seccomp = 'pipe'"} {
		w.Write("jail.toml", policy)
		refused(t, w.Jail("trust"), "not a regular file")
	}
	shown := trusted(t, w, `net = "host"`+"\n"+`env = "A=\u001b[1A\r\n\u202e"`)
	if strings.ContainsAny(shown, "\x1b\r\u202e") || strings.Count(shown, "\n") != 4 {
		t.Errorf("a value can redraw the list: %q", shown)
	}
}

func TestTrustAsksWhoeverIsAtTheTerminal(t *testing.T) {
	w := jailtest.New(t)
	w.Write("jail.toml", "net = 'host'")
	for _, c := range []struct {
		script, keys string
		status       int
	}{{`"$0" trust`, "\n", 125}, {`"$0" trust >list`, "n\n", 125}, {`"$0" trust`, "\x04", 125}, {`"$0" trust`, "y\n", 0}} {
		cmd := w.Command("sh", "-c", c.script, jailtest.Binary(t))
		term := w.Terminal(cmd)
		term.WaitFor("Approve? [y/N]")
		term.Type(c.keys)
		if status, r := jailtest.Wait(t, cmd), w.Jail("policy"); r.Status != c.status || status != min(c.status, 1) {
			t.Errorf("%s ended with %d after %q, and then: %v", c.script, status, c.keys, r)
		}
	}
}

func TestACommandCannotApproveAPolicy(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		jail := jailtest.Binary(t)
		w.Mkdir(w.Home + "/.local")
		for _, flags := range [][]string{{"--env", "A"}, {"--rw", w.Home}, {"--home", w.Home + "/.local", "--env", "XDG_STATE_HOME=" + w.Home + "/state"}} {
			script := `mkdir -p sub; cd sub; echo 'net = "host"' >jail.toml; ` + jail + ` trust; true`
			contains(t, sh(w, script, append(flags, "--rw", ".", "--ro", jail)...).OK(t), "--net host")
			refused(t, jailIn(t, w, "sub", "--", "true"), "you have not approved it")
		}
	})
}

func TestACommandCannotSwapTheApprovalsFolder(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		local := w.Mkdir(w.Home + "/.local")
		// They are absent at first, and seen through a grant or as the kept home.
		for _, flags := range [][]string{{"--home", local}, {"--rw", local}} {
			sh(w, "mv state old; mv state/jail old; mkdir -p state/jail/trust; touch state/jail/trust/planted; touch tried", flags...).OK(t)
			if w.Exists(local+"/state/jail/trust/planted") || !w.Exists(local+"/tried") {
				t.Errorf("with %v the command could plant an approval, or did not try", flags)
			}
			w.Run("rm", "-r", local+"/state", local+"/tried").OK(t)
		}
	})
}

func TestACommandCannotShedItsRestrictions(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		w.Write("sub/private", "private")
		trusted(t, w, "hide = 'sub/private'")
		run := func(script string) jailtest.Result {
			return jailIn(t, w, "sub", "--rw", "..", "--", "sh", "-c", script)
		}
		prints(t, run("cat private; rm ../jail.toml; mv ../.git ../other; mv ../sub ../moved; git init -q"), "")
		refused(t, run("cat private"), "is in one of its own", "--policy "+w.Path("jail.toml"))

		jailtest.Must(t, os.RemoveAll(w.Path("sub/.git")))
		jailtest.Must(t, os.Remove(w.Path("jail.toml")))
		refused(t, run("cat private"), "it is gone", "jail trust --revoke")
		jailIn(t, w, "sub", "trust", "--revoke").OK(t)
		prints(t, run("cat private"), "private")
	})
}

func TestAFileThatOnlyGrantsIsNotMissed(t *testing.T) {
	w := jailtest.New(t)
	trusted(t, w, "rw = '.'\nenv = 'A=1'")
	w.Run("git", "init", "-q", "submodule").OK(t)
	prints(t, jailIn(t, w, "submodule", "--", "sh", "-c", "echo $A"), "\n")
	jailtest.Must(t, os.Remove(w.Path("jail.toml")))
	prints(t, sh(w, "echo $A"), "\n")
}
