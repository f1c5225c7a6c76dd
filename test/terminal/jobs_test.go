//go:build linux

package terminal_test

import (
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// reader repeats two lines from the terminal, once the file "go" exists.
const reader = `open TTY, "</dev/tty" or die; print STDERR "ready\n"; idle("go");
	for (1, 2) { $line = <TTY> // die "read: $!"; print STDERR "got $line" }`

// eachJob runs test in a shell, with each kind of job that can hold a reader.
func eachJob(t *testing.T, test func(u *user, line string)) {
	t.Helper()
	for name, line := range map[string]string{
		"alone":     "run ./reader",
		"script":    "./script",
		"first":     "run ./reader | cat",
		"last":      "true | run ./reader",
		"two jails": "run ./reader | run cat",
	} {
		t.Run(name, func(t *testing.T) {
			compare(t, func(u *user) {
				u.perl("reader", reader)
				u.Script("script", "run ./reader; exit")
				u.login()
				test(u, line)
			})
		})
	}
}

func (u *user) isRepeated(line string) {
	u.t.Helper()
	u.Type(line + "\n")
	u.WaitFor("got " + line + "\n")
}

// starts waits for all of a job, since a shell loses track of one that is
// stopped half started.
func (u *user) starts(line string) {
	u.t.Helper()
	u.enter(line)
	u.WaitFor("ready\n")
	if strings.Contains(line, "cat") {
		u.await("cat", "S")
	}
}

func TestCtrlZ(t *testing.T) {
	eachJob(t, func(u *user, line string) {
		u.starts(line)
		u.Type(ctrlZ) // before the command has used the terminal
		u.stops()
		u.fg()
		u.Write("go", "")
		u.isRepeated("one")
		u.Type(ctrlZ) // and after
		u.stops()
		u.fg()
		u.isRepeated("two")
		u.ends(0)
	})
}

func TestBackgroundJobStopsToRead(t *testing.T) {
	eachJob(t, func(u *user, line string) {
		u.starts(line + " &")
		u.Write("go", "")
		u.stops()
		u.enter("bg")
		u.stops()
		u.fg()
		u.isRepeated("one")
		u.isRepeated("two")
		u.ends(0)
	})
}

func TestKillingAStoppedJob(t *testing.T) {
	eachJob(t, func(u *user, line string) {
		u.starts(line + " &")
		u.Write("go", "")
		u.stops()
		u.enter("kill %1")
		jailtest.Eventually(u.t, "the job to end", func() bool { return len(u.processes()) == 1 })
	})
}

func TestBgLeavesTheTerminalToTheShell(t *testing.T) {
	compare(t, func(u *user) {
		u.perl("program", `print "ready\n"; idle("go"); print "worked\n"`)
		u.login()
		u.starts("run ./program")
		u.Type(ctrlZ)
		u.stops()
		u.ask("bg")
		u.expect("echo $((6*7))", "42\n")
		u.Write("go", "")
		u.WaitFor("worked\n")
		u.WaitFor("Done")
		u.enter("echo $((7*8))")
		u.WaitFor("56\n")
	})
}

// No shell could continue a session's leader, so the kernel does not stop it.
func TestCtrlZWithoutAShell(t *testing.T) {
	compare(t, func(u *user) {
		u.perl("reader", reader)
		u.Write("go", "")
		u.lead(u.Outside+"/run", "./reader")
		u.isRepeated("one")
		u.Type(ctrlZ)
		u.WaitFor("^Z")
		u.isRepeated("two")
		u.leaderEnds(0)
	})
}

func TestInnerShell(t *testing.T) {
	const inner = "run env PS1='inner> ' bash --norc --noediting -i"
	for name, line := range map[string]string{"shell": inner, "script": "./script"} {
		t.Run(name, func(t *testing.T) {
			compare(t, func(u *user) {
				u.perl("reader", reader)
				u.Write("go", "")
				u.Script("script", inner+"; exit")
				u.login()
				u.enter(line)
				u.WaitFor("inner> ")
				u.starts("./reader")
				u.isRepeated("one")
				u.Type(ctrlZ)
				u.WaitFor("Stopped")
				u.WaitFor("inner> ")
				u.fg()
				u.isRepeated("two")
				u.WaitFor("inner> ")
				u.starts("./reader")
				u.Type(ctrlC)
				u.WaitFor("inner> ")
				u.enter("exit 7")
				u.ends(7)
				if out := u.Output(); strings.Contains(out, "bash:") {
					u.t.Errorf("a shell complained:\n%s", out)
				}
			})
		})
	}
}

func TestScriptKeepsItsTerminal(t *testing.T) {
	for name, command := range map[string]string{
		"sets modes":   "stty sane",
		"is killed":    "sh -c 'stty sane; kill -9 $$'",
		"is not found": "./missing",
		// Shells such as zsh do so.
		"takes the terminal": `perl -MPOSIX -e '$SIG{TTOU} = "IGNORE"; tcsetpgrp(0, getpgrp) or die'`,
	} {
		t.Run(name, func(t *testing.T) {
			compare(t, func(u *user) {
				u.Script("script", "run "+command+`; echo ready; read -r line; echo "got $line"`)
				u.lead("./script")
				u.WaitFor("ready\n")
				u.isRepeated("one")
				u.leaderEnds(0)
			})
		})
	}
}

// An interactive shell ignores the stop signals in $(...).
func TestCommandSubstitutionReadsTheTerminal(t *testing.T) {
	compare(t, func(u *user) {
		u.perl("reader", reader)
		u.Write("go", "")
		u.login()
		u.starts("x=$(run ./reader)")
		u.isRepeated("one")
		u.Type(ctrlZ)
		u.WaitFor("^Z")
		u.isRepeated("two")
		u.ends(0)
	})
}

func TestJobThatOutlivesItsScript(t *testing.T) {
	compare(t, func(u *user) {
		u.perl("program", `system "stty sane </dev/tty"; mkdir "began"; idle("go");
			open TTY, "</dev/tty"; <TTY>`)
		u.Script("script", "run ./program & until [ -e began ]; do sleep 0.02; done")
		u.login()
		u.ask("./script")
		u.Write("go", "")
		jailtest.Eventually(u.t, "the job to end", func() bool { return len(u.processes()) <= 1 })
		u.expect("echo $((6*7))", "42\n")
		u.expect("echo $((7*8))", "56\n")
	})
}

func TestPipelineTakesTurnsAtTheTerminal(t *testing.T) {
	for _, line := range []string{"run ./first | ./second", "./first | run ./second", "run ./first | run ./second"} {
		t.Run(line, func(t *testing.T) {
			compare(t, func(u *user) {
				const repeat = `open TTY, "</dev/tty"; sub repeat { print STDERR "got " . <TTY> }`
				u.perl("first", repeat+`repeat; mkdir "1"; idle("2"); repeat; mkdir "3"`)
				u.perl("second", repeat+`mkdir "0"; idle("1"); repeat; mkdir "2"; idle("3"); <STDIN>; repeat`)
				u.login()
				u.enter(line)
				u.awaitFile("0")
				for _, word := range []string{"one", "two", "three", "four"} {
					u.isRepeated(word)
				}
				u.ends(0)
			})
		})
	}
}

// timeout ignores the signals by which its child asks for the terminal.
func TestChildOfTheCommandReadsTheTerminal(t *testing.T) {
	compare(t, func(u *user) {
		u.perl("reader", reader)
		u.Write("go", "")
		u.Script("script", "run timeout --foreground 1h ./reader; exit")
		u.login()
		u.starts("./script")
		u.isRepeated("one")
		u.isRepeated("two")
		u.ends(0)
	})
}

func TestCatIntoJail(t *testing.T) {
	compare(t, func(u *user) {
		u.login()
		u.enter("cat | run sed -u 's/^/got /'")
		u.isRepeated("one")
		u.Type(ctrlD)
		u.ends(0)
	})
}

// A shell resets the modes after a command that was killed, and only then.
func TestModesAfterTheCommand(t *testing.T) {
	compare(t, func(u *user) {
		u.login()
		before := u.modes()
		u.enter("run sh -c 'stty -echo; kill -9 $$'")
		u.WaitFor(prompt)
		if after := u.modes(); after != before {
			u.t.Fatalf("modes = %+v, want %+v", after, before)
		}
		u.ask("run stty -echoctl")
		if u.modes() == before {
			u.t.Error("stty had no lasting effect")
		}
	})
}
