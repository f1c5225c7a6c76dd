//go:build linux

// Package terminal_test types at real shells on a pseudo-terminal. Each case
// runs twice with the same expectations: under env(1), and under jail.
package terminal_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

const (
	prompt = "host> "
	ctrlC  = "\x03"
	ctrlD  = "\x04"
	ctrlZ  = "\x1a"
)

// A user has a world in which "run COMMAND" runs a command, in jail or not.
type user struct {
	*jailtest.World
	*jailtest.Terminal
	t      *testing.T
	jailed bool
	leader *exec.Cmd
}

// compare runs test unconfined and then in jail.
func compare(t *testing.T, test func(u *user)) {
	t.Helper()
	t.Run("unconfined", func(t *testing.T) { test(newUser(t, "env")) })
	t.Run("jail", func(t *testing.T) { test(newJailedUser(t)) })
}

func newJailedUser(t *testing.T, flags ...string) *user {
	t.Helper()
	u := newUser(t, jailtest.JailArgv(t, slices.Concat([]string{"--rw", "."}, flags, []string{"--"})...)...)
	u.jailed = true
	return u
}

func newUser(t *testing.T, runner ...string) *user {
	t.Helper()
	jailtest.Need(t, "bash", "perl")
	w := jailtest.New(t)
	run := w.Script(w.Outside+"/run", "exec '"+strings.Join(runner, "' '")+`' "$@"`)
	w.Env = append(w.Env, "PATH="+filepath.Dir(run)+":/usr/bin:/bin:"+os.Getenv("PATH"), "PS1="+prompt, "HISTFILE=")
	return &user{World: w, t: t}
}

// lead starts a session on a new terminal.
func (u *user) lead(argv ...string) {
	u.t.Helper()
	u.leader = u.Command(argv...)
	u.Terminal = u.World.Terminal(u.leader)
	u.t.Cleanup(func() {
		for _, p := range u.processes() {
			_ = unix.Kill(p.pid, unix.SIGKILL) // it may have ended
		}
		_ = u.leader.Wait() // the test may have waited
		jailtest.Eventually(u.t, "the session to end", func() bool { return len(u.processes()) == 0 })
	})
}

// login starts an interactive shell that reports on jobs at once.
func (u *user) login() {
	u.t.Helper()
	u.lead("bash", "--norc", "--noediting", "-i", "-b")
	u.WaitFor(prompt)
}

// enter types a line, and passes over its echo.
func (u *user) enter(line string) {
	u.t.Helper()
	u.Type(line + "\n")
	u.WaitFor(line + "\n")
}

// ask returns what a command line prints.
func (u *user) ask(line string) string {
	u.t.Helper()
	u.enter(line)
	return u.WaitFor(prompt)
}

// expect fails the test unless a command line prints this.
func (u *user) expect(line, want string) {
	u.t.Helper()
	if got := u.ask(line); got != want {
		u.t.Fatalf("%s printed %q, want %q; the terminal shows:\n%s", line, got, want, u.Output())
	}
}

// ends waits for the prompt, and checks the status of the last command.
func (u *user) ends(status int) {
	u.t.Helper()
	u.WaitFor(prompt)
	u.expect("echo $?", strconv.Itoa(status)+"\n")
}

// eachCaller runs test with a command that has been started in each of the ways
// that put jail in a different process group.
func eachCaller(t *testing.T, program string, test func(u *user)) {
	t.Helper()
	for name, line := range map[string]string{
		"shell":    "run ./program",
		"script":   "./script",
		"pipeline": "run ./program | (trap '' INT; cat)",
		"leader":   "",
	} {
		t.Run(name, func(t *testing.T) {
			compare(t, func(u *user) {
				u.perl("program", program)
				if line == "" {
					u.lead(u.Outside+"/run", "./program")
					test(u)
					u.leaderEnds(0)
					return
				}
				u.Script("script", "trap : INT; run ./program; exit")
				u.login()
				u.enter(line)
				test(u)
				u.ends(0)
			})
		})
	}
}

func (u *user) leaderEnds(want int) {
	u.t.Helper()
	if got := jailtest.Wait(u.t, u.leader); got != want {
		u.t.Fatalf("status = %d, want %d; the terminal shows:\n%s", got, want, u.Output())
	}
}

// perl writes a program. Its idle() waits for a file without using the terminal.
func (u *user) perl(name, program string) {
	u.t.Helper()
	u.Script(name, "")
	u.Write(name, "#!/usr/bin/env perl\n$| = 1; sub idle { select(undef, undef, undef, 0.02) until -e $_[0] }\n"+program)
}

type process struct {
	pid         int
	name, state string
}

// isStage reports whether p is a jail's first process, which never stops.
func (p process) isStage() bool { return p.name == "exe" || p.name == "jail-init" }

// processes lists the live members of the terminal's session.
func (u *user) processes() []process {
	var members []process
	entries, err := os.ReadDir("/proc")
	jailtest.Must(u.t, err)
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name()) // 0 is the test, in another session
		if session, _ := unix.Getsid(pid); session != u.leader.Process.Pid {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil || len(stat) == 0 {
			continue
		}
		begin, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
		if state := string(stat[end+2]); state != "Z" {
			members = append(members, process{pid, string(stat[begin+1 : end]), state})
		}
	}
	return members
}

// await waits for a process of this name to be asleep (S) or stopped (T).
func (u *user) await(name, state string) {
	u.t.Helper()
	jailtest.Eventually(u.t, name+" to be in state "+state, func() bool {
		return slices.ContainsFunc(u.processes(), func(p process) bool { return p.name == name && p.state == state })
	})
}

// stops waits until the shell has seen its job stop, and all of the job has.
func (u *user) stops() {
	u.t.Helper()
	u.WaitFor("Stopped")
	jailtest.Eventually(u.t, "the whole job to stop", func() bool {
		return !slices.ContainsFunc(u.processes(), func(p process) bool {
			return p.state != "T" && p.pid != u.leader.Process.Pid && !p.isStage()
		})
	})
	u.enter("echo sync$?")
	u.WaitFor("sync")
	u.WaitFor(prompt)
}

// fg continues the job, and waits until the shell has let go of the terminal.
func (u *user) fg() {
	u.t.Helper()
	u.enter("fg")
	jailtest.Eventually(u.t, "the job to go on", func() bool {
		return !slices.ContainsFunc(u.processes(), func(p process) bool { return p.state == "T" })
	})
}

func (u *user) modes() unix.Termios {
	u.t.Helper()
	modes, err := unix.IoctlGetTermios(int(u.Slave.Fd()), unix.TCGETS)
	jailtest.Must(u.t, err)
	return *modes
}

func (u *user) awaitFile(name string) {
	u.t.Helper()
	jailtest.Eventually(u.t, name, func() bool { return u.Exists(name) })
}
