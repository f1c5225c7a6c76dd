//go:build linux

package guarantees_test

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

// bystander starts a host process of the user's, and returns its pid.
func bystander(t *testing.T, w *jailtest.World) string {
	t.Helper()
	cmd := w.TryCommand("linger")
	stdin, err := cmd.StdinPipe()
	jailtest.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	jailtest.Must(t, err)
	cmd.Cancel = nil // it ends with its input, so that its status shows any harm
	cmd.WaitDelay = 0
	jailtest.Must(t, cmd.Start())
	t.Cleanup(func() {
		jailtest.Must(t, stdin.Close())
		if status := jailtest.Wait(t, cmd); status != 0 {
			t.Errorf("the bystander ended with status %d", status)
		}
	})
	awaitReady(t, stdout)
	return strconv.Itoa(cmd.Process.Pid)
}

func TestProcessesOfTheHostAreOutOfReach(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		pid := bystander(t, w)
		for _, r := range []refusal{
			{"see", do("read", "/proc/"+pid+"/cmdline"), unix.ENOENT},
			{"environment", do("read", "/proc/"+pid+"/environ"), unix.ENOENT},
			{"files", do("list", "/proc/"+pid+"/cwd"), unix.ENOENT},
			{"signal", do("kill", pid, strconv.Itoa(int(unix.SIGCONT))), unix.ESRCH},
			{"signal its group", do("kill", "-"+pid, strconv.Itoa(int(unix.SIGCONT))), unix.ESRCH},
			{"pidfd", do("pidfd", pid), unix.ESRCH},
			{"trace", do("trace", pid), unix.ESRCH},
		} {
			t.Run(r.name, func(t *testing.T) {
				w.Try(r.action...).Expect(t, 0)
				w.TryIn(grant(), r.action...).Expect(t, r.want)
			})
		}
	})
}

// pids picks the processes from a listing of /proc.
func pids(t *testing.T, r jailtest.Result) []string {
	t.Helper()
	return slices.DeleteFunc(strings.Fields(r.Expect(t, 0)), func(name string) bool { return name[0] > '9' })
}

// requireOwnProcesses ends the test unless a jail has a /proc of its own. Tests
// call it before they aim at PID 1, which could otherwise be the host's.
func requireOwnProcesses(t *testing.T, w *jailtest.World, flags []string) {
	t.Helper()
	if got := pids(t, w.TryIn(flags, "list", "/proc")); len(got) != 2 {
		t.Fatalf("the jail sees %q, want only PID 1 and the command", got)
	}
}

func TestProcessesOnlyTheJailsOwnAreListed(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		if pid := bystander(t, w); !slices.Contains(pids(t, w.Try("list", "/proc")), pid) {
			t.Fatal("the control cannot see the bystander")
		}
		requireOwnProcesses(t, w, grant())
	})
}

// PID 1 is the user's too, and less confined than the command. Each of its
// threads has a folder of its own, and so has to be tried.
func TestProcessesPID1IsSealed(t *testing.T) {
	const script = `for task in /proc/$1/task/*; do
		"$0" batch trace "${task##*/}" read $task/environ read $task/maps readlink $task/root readlink $task/fd/0
	done`
	for name, flags := range map[string][]string{"default": grant(), "without landlock": grant("--without", "landlock")} {
		t.Run(name, func(t *testing.T) {
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
				helper := jailtest.Helper(t)
				control := w.Run("sh", "-c", script, helper, bystander(t, w)).OK(t)
				if got := strings.Count(control, "\nok:"); got < 5 || strings.Contains(control, "\nEPERM:") {
					t.Fatalf("the control was refused:\n%s", control)
				}
				requireOwnProcesses(t, w, flags)
				const refused = "ok\nEPERM:\nEACCES:\nEACCES:\nEACCES:\nEACCES:\n"
				got := w.Jail(slices.Concat(flags, []string{"--ro", helper, "--", "sh", "-c", script, helper, "1"})...).OK(t)
				if got == "" || strings.ReplaceAll(got, refused, "") != "" {
					t.Errorf("a thread of PID 1 is open to the command:\n%s", got)
				}
			})
		})
	}
}

func TestProcessesSharedMemoryOfTheHost(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o666)
		jailtest.Must(t, err)
		t.Cleanup(func() {
			_, err := unix.SysvShmCtl(id, unix.IPC_RMID, nil)
			jailtest.Must(t, err)
		})
		w.Try("shmat", strconv.Itoa(id)).Expect(t, 0)
		w.TryIn(grant(), "shmat", strconv.Itoa(id)).Expect(t, unix.EINVAL)
	})
}

// A script and the commands that it runs share a process group, which a PID
// namespace alone does not split.
func TestProcessesKillZero(t *testing.T) {
	const script = `trap 'echo struck' USR1; "$@"; echo "status $?"`
	signal := strconv.Itoa(int(unix.SIGUSR1))
	for name, onTerminal := range map[string]bool{"on a terminal": true, "without one": false} {
		t.Run(name, func(t *testing.T) {
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
				fromScript := func(inner *exec.Cmd) string {
					cmd := w.Command(append([]string{"sh", "-c", script, "sh"}, inner.Args...)...)
					if !onTerminal {
						return jailtest.Run(t, cmd).OK(t)
					}
					term := w.Terminal(cmd)
					term.WaitFor("status ")
					term.WaitFor("\n")
					jailtest.Wait(t, cmd)
					return term.Output()
				}
				equal(t, "the control", fromScript(w.TryCommand("kill", "0", signal)), "ok\nstruck\nstatus 0\n")
				equal(t, "the output", fromScript(w.TryInCommand(grant(), "kill", "0", signal)), "ok\nstatus 0\n")
			})
		})
	}
}

func TestProcessesTypingIntoTheTerminal(t *testing.T) {
	const keys = "echo typed\n"
	for name, request := range map[string]int64{
		"TIOCSTI":        unix.TIOCSTI,
		"upper bits set": 1<<32 | unix.TIOCSTI,
	} {
		t.Run(name, func(t *testing.T) {
			eachABI(t, func(t *testing.T, w *jailtest.World, helper string) {
				argv := []string{helper, "ioctl", strconv.FormatInt(request, 10), keys}

				control, input := runOnTerminal(t, w, w.Command(argv...))
				if control.Stdout == "EIO\n" {
					// The kernel has it off for this user, which the filter's EPERM can be told from.
					equal(t, "the shell's input unconfined", input, "")
				} else {
					control.Expect(t, 0)
					equal(t, "the shell's input unconfined", input, keys)
				}

				r, input := runOnTerminal(t, w, w.JailCommand(append(grant("--ro", helper, "--"), argv...)...))
				r.Expect(t, unix.EPERM)
				equal(t, "the shell's input", input, "")
			})
		})
	}
}

// TIOCLINUX pastes on a virtual console. A pseudo-terminal does not know it.
func TestProcessesPastingIntoTheConsole(t *testing.T) {
	eachABI(t, func(t *testing.T, w *jailtest.World, helper string) {
		argv := []string{helper, "ioctl", strconv.Itoa(unix.TIOCLINUX), "\x03"}
		control, _ := runOnTerminal(t, w, w.Command(argv...))
		control.Expect(t, unix.ENOTTY)
		r, _ := runOnTerminal(t, w, w.JailCommand(append(grant("--ro", helper, "--"), argv...)...))
		r.Expect(t, unix.EPERM)
	})
}

// runOnTerminal runs cmd with a new terminal as its input, and also returns the
// lines that a shell would read from that terminal afterwards.
func runOnTerminal(t *testing.T, w *jailtest.World, cmd *exec.Cmd) (jailtest.Result, string) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	term := w.Terminal(cmd)
	status := jailtest.Wait(t, cmd)

	const end = "end\n"
	term.Type(end)
	var input []byte
	for line := make([]byte, 256); !strings.HasSuffix(string(input), end); {
		n, err := term.Slave.Read(line)
		jailtest.Must(t, err)
		input = append(input, line[:n]...)
	}
	r := jailtest.Result{Args: cmd.Args, Stdout: stdout.String(), Stderr: stderr.String(), Status: status}
	return r, strings.TrimSuffix(string(input), end)
}
