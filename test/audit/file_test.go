//go:build linux

package audit_test

import (
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestCommandCannotTouchTheLog(t *testing.T) {
	// It prints each attempt that works.
	const attempts = `for try in 'test -s d/log' 'echo x >>d/log' 'chmod 666 d/log' 'ln d/log l' 'mv d/log m && mv m d/log' 'mv d e && mv e d' 'rm d/log'; do
		sh -c "$try" 2>/dev/null && echo "$try"; done | wc -l`
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		w.Write("d/log", "x")
		equal(t, "unconfined", w.Run("sh", "-c", attempts).OK(t), "7\n")
		jailtest.Must(t, os.Remove(w.Path("l")))
		// In the first run, the log does not exist yet.
		for _, flags := range [][]string{{"--rw", "."}, {"--rw", "d/log"}, {"--without", "landlock"}, {"--draft", "a"}} {
			args := slices.Concat(flags, []string{"--rw", ".", "--audit", "d/log", "--", "sh", "-c", attempts})
			equal(t, "attempts that worked", w.Jail(args...).OK(t), "0\n")
		}
		equal(t, "in a kept home", w.Jail("--home", ".", "--audit", "d/log", "--", "sh", "-c", attempts).OK(t), "0\n")
		parse(t, w.Read("d/log"))
	})
}

func TestGitStagesNoMask(t *testing.T) {
	jailtest.Need(t, "git")
	w := jailtest.New(t)
	w.Run("git", "init", "-q").OK(t)
	equal(t, "staged", run(w, "touch work && git add -A && git ls-files").OK(t), "work\n")
}

func TestUnsafeLogsAreRefused(t *testing.T) {
	w := jailtest.New(t)
	w.Write("notes", "my notes\n")
	w.Symlink("notes", "link")
	w.Symlink(w.Outside, "out")
	jailtest.Must(t, os.Link(w.Write("one", ""), w.Path("two")))
	for name, why := range map[string]string{
		"link": "a link in a writable grant", "out/log": "a link in a writable grant", "one": "hard link",
		"notes": "other than an audit log", ".": "not a regular file", "/dev/null": "not a regular file", "no/log": "no such file",
	} {
		refused(t, w.Jail("--rw", ".", "--audit", name, "--", "touch", "ran"), why)
	}
	refused(t, run(w, "touch ran", "--without", "namespaces"), "without namespaces")
	refused(t, run(w, "touch ran", "--report", "./log"), "would replace the audit log")
	refused(t, w.Run("sh", "-c", `"$0" --rw . --audit log -- touch ran >>log`, jailtest.Binary(t)), "input or output")
	equal(t, "it ran", w.Exists("ran"), false)
	equal(t, "notes", w.Read("notes"), "my notes\n")
	equal(t, "a log was made outside", w.Exists(w.Outside+"/log"), false)
}

// A limit on the size of files stands in for a full disk.
func TestFailedWritesAreLoud(t *testing.T) {
	jailtest.Need(t, "prlimit")
	w := jailtest.New(t)
	limited := func(size int) jailtest.Result {
		return w.Run("prlimit", "--fsize="+strconv.Itoa(size), jailtest.Binary(t), "--rw", ".", "--audit", "log", "--", "sh", "-c", "echo ran")
	}
	limited(1 << 30).OK(t)
	// This leaves no room for the end, nor for all of the exit.
	r := limited(2*len(w.Read("log")) - 200)
	equal(t, "stdout", r.Stdout, "ran\n")
	refused(t, r, "is losing events")
	refused(t, r, "2 of 4 events are lost")

	r = limited(len(w.Read("log")))
	equal(t, "stdout", r.Stdout, "")
	refused(t, r, "cannot keep the audit log")

	contains(t, w.Jail("log", "log").OK(t), "2 jails", "first at line 7", "has no end")
	run(w, "true").OK(t)
	equal(t, "events after a run that followed the torn line", summarise(t, w).Events, 10)
}
