//go:build linux

package warm_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"golang.org/x/sys/unix"
)

func TestStatuses(t *testing.T) {
	w := jailtest.New(t)
	start(t, w, name, "--rw", ".")
	want(t, jailtest.Run(t, shell(w, "echo out; echo err >&2; exit 7")), 7, "out\n", "err\n")
	want(t, jailtest.Run(t, shell(w, "kill -TERM $$")), 143, "")
	want(t, w.Jail("exec", name, "--", "no-such-program"), 127, "", "cannot run no-such-program: command not found")
	want(t, w.Jail("exec", name, "--", w.Write("plain", "")), 126, "", "permission denied")
	want(t, w.Jail("exec", name, "--", w.Script(w.Outside+"/tool", "")), 127, "", "hint: ", "outside the jail")
	want(t, w.Jail("exec", name, "--chdir", "missing", "--", "true"), 125, "", "missing")

	w.Jail("exec", name, "--report", "r.json", "--", "sh", "-c", "exit 3")
	var report struct {
		Status int
		Ran    bool
	}
	if must(t, json.Unmarshal([]byte(w.Read("r.json")), &report)); report.Status != 3 || !report.Ran {
		t.Errorf("reported %+v", report)
	}
	w.Symlink(w.Outside, "planted")
	want(t, w.Jail("exec", name, "--report", "planted/r.json", "--", "true"), 125, "", "is in a writable grant")
}

func TestEveryByteSurvives(t *testing.T) {
	w := jailtest.New(t)
	odd, long := "a\xff\xc0\"\\\n\u2028<", strings.Repeat("\xfe", 100_000)
	w.Mkdir(odd)
	start(t, w, name, "--rw", ".")
	r := w.Jail("exec", name, "--chdir", odd, "--env", "V="+odd, "--", "sh", "-c", `printf '%s|' "${PWD##*/}" "$V" "$@"`, "sh", odd, "", long, long)
	if r.Stdout != strings.Join([]string{odd, odd, odd, "", long, long, ""}, "|") {
		t.Errorf("printed %.80q and %q", r.Stdout, r.Stderr)
	}
}

func TestEnvironment(t *testing.T) {
	w := jailtest.New(t)
	base := w.Env
	w.Env = slices.Concat(base, []string{"SHARED=start", "PASSED=start", "ONLY=start"})
	start(t, w, name, "--env", "SHARED")
	w.Env = slices.Concat(base, []string{"SHARED=exec", "PASSED=exec", "OTHER=exec"})
	echo := []string{"--", "sh", "-c", `echo "$SHARED,$PASSED,$ONLY,$OTHER,$SET"`}
	want(t, w.Jail(append([]string{"exec", name, "--env", "PASSED", "--env", "ONLY", "--env", "SET=1"}, echo...)...), 0, "start,exec,,,1\n")
	want(t, w.Jail(append([]string{"exec", name}, echo...)...), 0, "start,,,,\n")
}

func TestEnvFilesMayBePipes(t *testing.T) {
	w := jailtest.New(t)
	stopLater(t, w, name)
	cmd := script(t, w, `$0 start dev --env-file <(echo A=1) && $0 exec dev --env-file <(echo B=2) -- printenv A B`)
	want(t, jailtest.Run(t, cmd), 0, "1\n2\n")
}

func TestWhereCommandsStart(t *testing.T) {
	w := jailtest.New(t)
	sub := w.Mkdir("sub")
	start(t, w, name, "--rw", ".")
	for _, c := range []struct{ from, chdir, want string }{
		{w.Project, "", w.Project},
		{sub, "", sub},
		{w.Outside, "", w.Project},
		{sub, "..", w.Project},
		{w.Root, "project/sub", sub},
		{w.Outside, "sub", sub},
		{sub, "/tmp", "/tmp"},
	} {
		cmd := w.JailCommand("exec", name, "--", "pwd")
		if c.chdir != "" {
			cmd = w.JailCommand("exec", name, "--chdir", c.chdir, "--", "pwd")
		}
		cmd.Dir = c.from
		want(t, jailtest.Run(t, cmd), 0, c.want+"\n")
	}
}

func TestStreams(t *testing.T) {
	w := jailtest.New(t)
	w.Write("list", "a\nb\nc\n")
	w.Write("big", strings.Repeat("line\n", 100_000))
	start(t, w, name)
	for text, out := range map[string]string{
		`echo piped | $0 exec dev -- cat`:                                      "piped\n",
		`$0 exec dev -- yes | head -1`:                                         "y\n",
		`$0 exec dev -- wc -l <big`:                                            "100000\n",
		`{ $0 exec dev -- sh -c 'read line'; wc -l; } <big`:                    "99999\n",
		`while read x; do $0 exec dev -- echo $x; done <list`:                  "a\nb\nc\n",
		`$0 exec dev -- sh -c 'echo 1; echo 2 >&2; echo 3' >log 2>&1; cat log`: "1\n2\n3\n",
		`$0 exec dev -- cat <(echo substituted)`:                               "substituted\n",
		`$0 exec dev -- readlink /proc/self/fd/0 </dev/null`:                   "/dev/null\n",
		`$0 exec dev -- sh -c 'ls /proc/$$/fd' 7<list`:                         "0\n1\n2\n",
	} {
		want(t, jailtest.Run(t, script(t, w, text)), 0, out)
	}
}

func TestSignalsAreForwarded(t *testing.T) {
	w := jailtest.New(t)
	stopLater(t, w, name)
	// What the caller of start ignores must not be lost to every later command.
	jailtest.Run(t, script(t, w, `trap '' INT HUP; $0 start dev`)).OK(t)
	for _, sig := range []unix.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1} {
		cmd := shell(w, `trap 'exit 42' "$1"; echo ready; sleep 3600 & wait`, strings.TrimPrefix(unix.SignalName(sig), "SIG"))
		startReady(t, cmd)
		must(t, cmd.Process.Signal(sig))
		if status := jailtest.Wait(t, cmd); status != 42 {
			t.Errorf("after %v the status was %d", sig, status)
		}
	}
}

func TestDeathOfAClientKillsItsCommandOnly(t *testing.T) {
	w := jailtest.New(t)
	start(t, w, name)
	doomed := shell(w, "setsid sleep 3600 & (sleep 3600 &); echo ready; wait")
	spared := shell(w, "mkfifo /tmp/go; echo ready; cat /tmp/go")
	tree, out := startReady(t, doomed), startReady(t, spared)
	must(t, doomed.Process.Kill())
	jailtest.Wait(t, doomed)
	tree.rest(t)
	jailtest.Run(t, shell(w, "echo alive >/tmp/go")).OK(t)
	if status := jailtest.Wait(t, spared); status != 0 || out.rest(t) != "alive\n" {
		t.Errorf("the other command ended with %d", status)
	}
}

func TestAPlantedEnvFileIsNotRead(t *testing.T) {
	w := jailtest.New(t)
	secret := w.Write(w.Outside+"/keys", "KEY=made-up\n")
	w.Write(".env", "KEY=hidden\n")
	start(t, w, name, "--rw", ".")
	w.Jail("exec", name, "--", "ln", "-s", secret, "vars").OK(t)
	want(t, w.Jail("exec", name, "--env-file", "vars", "--", "printenv", "KEY"), 125, "", "is in a writable grant")
	want(t, w.Jail("exec", name, "--env-file", secret, "--", "printenv", "KEY"), 0, "made-up\n")

	w.Jail("exec", name, "--", "ln", "-sf", ".env", "vars").OK(t)
	want(t, w.Jail("exec", name, "--env-file", "vars", "--", "printenv", "KEY"), 125, "", "is in a writable grant", w.Path(".env"))
	want(t, w.Jail("exec", name, "--env-file", ".env", "--", "printenv", "KEY"), 0, "hidden\n")
	want(t, w.Jail("exec", name, "--env-file", "missing", "--", "true"), 125, "", "variables in missing: no such file")
	piped := jailtest.JailArgv(t, "exec", name, "--env-file", "/dev/stdin", "--", "printenv", "KEY")
	want(t, w.Run(append([]string{"sh", "-c", `echo KEY=piped | "$@"`, "sh"}, piped...)...), 0, "piped\n")
}

func TestAnEnvFilePlantedInTheKeptHomeIsNotRead(t *testing.T) {
	w := jailtest.New(t)
	start(t, w, name, "--home", "kept")
	w.Jail("exec", name, "--", "sh", "-c", `ln -s "$0" ~/vars`, w.Write(w.Outside+"/keys", "KEY=made-up\n")).OK(t)
	want(t, w.Jail("exec", name, "--env-file", "kept/vars", "--", "printenv", "KEY"), 125, "", "is in a writable grant")
}

func TestAGrantStaysGuardedWhenItsLinkMoves(t *testing.T) {
	w := jailtest.New(t)
	current := w.Symlink(w.Project, w.Home+"/current")
	start(t, w, name, "--rw", current)
	w.Jail("exec", name, "--", "ln", "-s", w.Outside, "out").OK(t)
	w.Run("ln", "-sfn", w.Mkdir(w.Home+"/next"), current).OK(t)
	want(t, w.Jail("exec", name, "--report", "out/r.json", "--", "true"), 125, "", "is in a writable grant")
}
