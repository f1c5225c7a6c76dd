//go:build linux

// Package everyday checks that honest work runs in jail as it does outside.
// Each test stands for a kind of fault, and runs unconfined as its control.
package everyday

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

// systemPath has only programs that every user can run.
const systemPath = "/usr/bin:/bin:/usr/sbin:/sbin"

// A world is an ordinary user at work on a project.
type world struct {
	*jailtest.World
	t *testing.T
}

// newWorld makes the test parallel, and ends it if a program is missing.
func newWorld(t *testing.T, programs ...string) world {
	t.Helper()
	t.Parallel()
	jailtest.Need(t, programs...)
	w := world{jailtest.New(t), t}
	w.setenv("PATH", systemPath)
	for _, program := range programs {
		if w.Run("sh", "-c", `command -v "$0"`, program).Status != 0 {
			jailtest.Lack(t, program, program+" is not in "+systemPath)
		}
	}
	return w
}

func (w world) setenv(name, value string) { w.Env = append(w.Env, name+"="+value) }

// jailed returns the arguments that run a command with the project writable.
func (w world) jailed(flags []string, argv ...string) []string {
	w.t.Helper()
	return jailtest.JailArgv(w.t, slices.Concat([]string{"--rw", w.Project}, flags, []string{"--"}, argv)...)
}

// sh runs a script in jail, with the project writable.
func (w world) sh(script string, flags ...string) jailtest.Result {
	w.t.Helper()
	return w.Run(w.jailed(flags, "sh", "-ec", script)...)
}

// control runs a script unconfined, and returns its output.
func (w world) control(script string) string {
	w.t.Helper()
	return w.Run("sh", "-ec", script).OK(w.t)
}

// alike checks that a script prints want, and nothing else, outside and inside.
func (w world) alike(script, want string, flags ...string) {
	w.t.Helper()
	if got := w.control(script); got != want {
		w.t.Fatalf("unconfined, %s\nprinted %q, want %q", script, got, want)
	}
	w.prints(w.sh(script, flags...), want)
}

func (w world) prints(r jailtest.Result, want string) {
	w.t.Helper()
	if r.Status != 0 || r.Stdout != want || r.Stderr != "" {
		w.t.Errorf("want a clean run that prints %q: %v", want, r)
	}
}

// says checks the status of a run, and that its stderr has each of words.
func (w world) says(r jailtest.Result, status int, words ...string) {
	w.t.Helper()
	if r.Status != status || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(r.Stderr, word) }) {
		w.t.Errorf("want status %d and a message with %q: %v", status, words, r)
	}
}

// withMounts runs a command as the user, in a throwaway mount namespace that a
// privileged script has arranged.
func (w world) withMounts(arrange string, argv ...string) jailtest.Result {
	w.t.Helper()
	enter, drop := "-rm", "unshare --map-user=%d --map-group=%d"
	if os.Getuid() == 0 {
		enter, drop = "-m", "setpriv --reuid=%d --regid=%d --clear-groups"
	}
	script := "mount() { command mount -n \"$@\"; }\n" + arrange + "\ncd \"$PWD\"\nexec " + fmt.Sprintf(drop, w.UID, w.GID) + ` "$@"`
	cmd := w.Command(slices.Concat([]string{"unshare", enter, "sh", "-ec", script, "sh"}, argv)...)
	cmd.SysProcAttr.Credential = nil
	return jailtest.Run(w.t, cmd)
}

// start starts a command that prints a line when it is ready and then reads its
// input. It returns that line, and a function that ends the input.
func (w world) start(cmd *exec.Cmd) (line string, release func()) {
	w.t.Helper()
	stdin, err := cmd.StdinPipe()
	jailtest.Must(w.t, err)
	stdout, err := cmd.StdoutPipe()
	jailtest.Must(w.t, err)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	jailtest.Must(w.t, cmd.Start())
	if _, err := fmt.Fscanln(stdout, &line); err != nil {
		status := jailtest.Wait(w.t, cmd)
		w.t.Fatalf("%q was never ready: %v, status %d\n%s", cmd.Args, err, status, &stderr)
	}
	return line, func() { jailtest.Must(w.t, stdin.Close()) }
}

// finish waits for a command from start, which must succeed.
func (w world) finish(cmd *exec.Cmd) {
	w.t.Helper()
	if status := jailtest.Wait(w.t, cmd); status != 0 {
		w.t.Errorf("%q: status %d\n%s", cmd.Args, status, cmd.Stderr)
	}
}
