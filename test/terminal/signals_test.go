//go:build linux

package terminal_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

func TestCtrlCArrivesOnce(t *testing.T) {
	const program = `$SIG{INT} = sub { $n++; print "caught\n" };
		print "ready\n"; idle("go");
		$line = <STDIN>; print "first $line"; idle("end");
		$line = <STDIN>; print "$n interrupts, then $line"`
	eachCaller(t, program, func(u *user) {
		u.WaitFor("ready\n")
		u.Type(ctrlC) // before the command has used the terminal
		u.WaitFor("caught\n")
		u.Write("go", "")
		u.Type("one\n")
		u.WaitFor("first one\n")
		u.Type(ctrlC) // and after
		u.WaitFor("caught\n")
		u.Write("end", "")
		u.Type("two\n")
		u.WaitFor("2 interrupts, then two\n")
	})
}

func TestCtrlCReachesChildren(t *testing.T) {
	const program = `$SIG{INT} = "IGNORE";
		if (!fork) { $SIG{INT} = "DEFAULT"; print "ready\n"; idle("never") }
		wait; print "child died of $?\n"`
	eachCaller(t, program, func(u *user) {
		u.WaitFor("ready\n")
		u.Type(ctrlC)
		u.WaitFor("child died of 2\n")
	})
}

func TestSignalsArriveOnce(t *testing.T) {
	names := []string{"TERM", "HUP", "USR1", "USR2", "INT", "QUIT", "ALRM", "ABRT"}
	compare(t, func(u *user) {
		u.perl("program", `$SIG{$_} = sub { push @got, $_[0]; print "caught $_[0]\n" } for @ARGV;
			print "ready\n"; idle("end"); print "all: @got.\n"`)
		u.lead(slices.Concat([]string{u.Outside + "/run", "./program"}, names)...)
		u.WaitFor("ready\n")
		for _, name := range names {
			jailtest.Must(u.t, u.leader.Process.Signal(unix.SignalNum("SIG"+name)))
			u.WaitFor("caught " + name + "\n")
		}
		u.Write("end", "")
		u.WaitFor("all: " + strings.Join(names, " ") + ".\n")
		u.leaderEnds(0)
	})
}

func TestCtrlCAbandonsALoop(t *testing.T) {
	const loop = "for i in 1 2; do run ./program; touch went-on; done"
	for name, line := range map[string]string{"shell": loop, "bash script": "bash loop", "sh script": "sh loop"} {
		t.Run(name, func(t *testing.T) {
			compare(t, func(u *user) {
				u.perl("program", `print "ready\n"; idle("went-on")`)
				u.Write("loop", loop)
				u.login()
				u.enter(line)
				u.WaitFor("ready\n")
				u.Type(ctrlC)
				u.ends(130)
				if u.Exists("went-on") {
					u.t.Error("the loop went on")
				}
			})
		})
	}
}

func TestResize(t *testing.T) {
	const program = `$SIG{WINCH} = sub { $n++; print "size ", qx(stty size </dev/tty) };
		print "ready\n"; idle("end"); print "$n changes\n"`
	eachCaller(t, program, func(u *user) {
		u.WaitFor("ready\n")
		u.Resize(31, 99)
		u.WaitFor("size 31 99\n")
		u.Write("end", "")
		u.WaitFor("1 changes\n")
	})
}

// hangUp closes the window. A read in progress keeps the master open, so the
// echo of a key has to end it.
func (u *user) hangUp() {
	u.t.Helper()
	jailtest.Must(u.t, u.Master.Close())
	_, _ = u.Slave.WriteString("\n") // fails if it has hung up already
}

func TestHangUp(t *testing.T) {
	for name, line := range map[string]string{"foreground": "run ./program", "background": "run ./program &", "leader": "exec run ./program"} {
		t.Run(name, func(t *testing.T) {
			compare(t, func(u *user) {
				// The shell signals the whole of a job, and the kernel only a leader.
				u.perl("program", `$SIG{HUP} = sub { mkdir "parent" };
					if (!fork) { $SIG{HUP} = sub { mkdir "child"; exit }; print "ready\n"; idle("never") }
					idle("parent"); wait`)
				u.login()
				u.enter(line)
				u.WaitFor("ready\n")
				u.hangUp()
				u.awaitFile("parent")
				if name != "leader" {
					u.awaitFile("child")
					jailtest.Eventually(u.t, "the job to end", func() bool { return len(u.processes()) == 0 })
				}
			})
		})
	}
}

func TestNohup(t *testing.T) {
	for _, line := range []string{"nohup run ./program", "nohup run ./program &", "run nohup ./program"} {
		t.Run(line, func(t *testing.T) {
			compare(t, func(u *user) {
				u.perl("program", `mkdir "ready"; idle("go"); print "survived\n"`)
				u.login()
				u.enter(line)
				u.awaitFile("ready")
				u.hangUp()
				jailtest.Wait(u.t, u.leader)
				u.Write("go", "")
				jailtest.Eventually(u.t, "the job to end", func() bool { return len(u.processes()) == 0 })
				if got := u.Read("nohup.out"); got != "survived\n" {
					u.t.Errorf("nohup.out holds %q", got)
				}
			})
		})
	}
}
