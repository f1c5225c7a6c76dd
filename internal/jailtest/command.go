//go:build linux

package jailtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Command returns an unconfined command of the user's. It starts in Project and
// in a session of its own, so no signal to its group can reach the test, and it
// is killed when the test ends.
func (w *World) Command(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), argv[0], argv[1:]...)
	cmd.Dir = w.Project
	cmd.Env = slices.Clone(w.Env)
	cmd.WaitDelay = Patience
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if w.UID != os.Getuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(w.UID), Gid: uint32(w.GID)}
	}
	return cmd
}

// JailCommand is Command for jail with these arguments.
func (w *World) JailCommand(args ...string) *exec.Cmd {
	w.t.Helper()
	return w.Command(JailArgv(w.t, args...)...)
}

// JailArgv returns jail's path and arguments, with JAIL_TEST_FLAGS added if they
// start with a flag, as those of a run do.
func JailArgv(t testing.TB, args ...string) []string {
	t.Helper()
	argv := []string{Binary(t)}
	if len(args) > 0 && strings.HasPrefix(args[0], "--") {
		argv = append(argv, strings.Fields(os.Getenv("JAIL_TEST_FLAGS"))...)
	}
	return append(argv, args...)
}

// TryCommand is Command for [Helper] with these arguments.
func (w *World) TryCommand(action ...string) *exec.Cmd {
	w.t.Helper()
	return w.Command(slices.Concat([]string{Helper(w.t)}, action)...)
}

// TryInCommand is TryCommand in a jail with these flags.
func (w *World) TryInCommand(flags []string, action ...string) *exec.Cmd {
	w.t.Helper()
	helper := Helper(w.t)
	return w.JailCommand(slices.Concat(flags, []string{"--ro", helper, "--", helper}, action)...)
}

// Run runs a command unconfined.
func (w *World) Run(argv ...string) Result {
	w.t.Helper()
	return Run(w.t, w.Command(argv...))
}

// Jail runs jail with these arguments.
func (w *World) Jail(args ...string) Result {
	w.t.Helper()
	return Run(w.t, w.JailCommand(args...))
}

// Try tries one of package try's actions unconfined.
func (w *World) Try(action ...string) Result {
	w.t.Helper()
	return Run(w.t, w.TryCommand(action...))
}

// TryIn is Try in a jail with these flags.
func (w *World) TryIn(flags []string, action ...string) Result {
	w.t.Helper()
	return Run(w.t, w.TryInCommand(flags, action...))
}

// A Result is how a command ended.
type Result struct {
	Args           []string
	Stdout, Stderr string // empty if the command was given another destination
	Status         int    // the exit status, or minus the signal that killed it
}

// Run runs cmd to its end. It fails the test if cmd cannot start.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	Must(t, cmd.Start())
	status := Wait(t, cmd)
	return Result{cmd.Args, stdout.String(), stderr.String(), status}
}

// Wait waits for a started command, and returns its status as in [Result]. A
// command that hangs is killed and fails the test.
func Wait(t testing.TB, cmd *exec.Cmd) int {
	t.Helper()
	const limit = 2 * Patience // whole builds run this way
	watchdog := time.AfterFunc(limit, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	if !watchdog.Stop() {
		t.Errorf("%q was still running after %v", cmd.Args, limit)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Must(t, err)
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

func (r Result) String() string {
	return fmt.Sprintf("%q\nstatus: %d\nstdout: %s\nstderr: %s", r.Args, r.Status, r.Stdout, r.Stderr)
}

// OK fails the test unless the status is 0, and returns Stdout.
func (r Result) OK(t testing.TB) string {
	t.Helper()
	if r.Status != 0 {
		t.Fatalf("command failed: %v", r)
	}
	return r.Stdout
}

// Expect fails the test unless the action of a Try ended with one of these
// errors, where 0 is success. It returns what the action printed.
func (r Result) Expect(t testing.TB, errnos ...unix.Errno) string {
	t.Helper()
	got, printed, _ := strings.Cut(r.OK(t), "\n")
	var want []string
	for _, errno := range errnos {
		if errno == 0 {
			want = append(want, "ok")
		} else {
			want = append(want, unix.ErrnoName(errno))
		}
	}
	if !slices.Contains(want, got) {
		t.Fatalf("got %s, want %s: %v", got, strings.Join(want, " or "), r)
	}
	return printed
}
