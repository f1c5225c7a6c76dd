//go:build linux

package terminal_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// caller is a host process in jail's group. It runs its arguments, and names the
// signals that it was sent meanwhile.
const caller = `$SIG{$_} = sub { $got{$_[0]} = 1 } for qw(INT QUIT TERM HUP USR1 IO);
	exec map { s/HOST_GROUP/getpgrp/er } @ARGV unless $child = fork;
	waitpid $child, 0;
	print "the host got [@{[sort keys %got]}]\n"`

// eachScope runs test unconfined, and in jail with and without Landlock's signal
// scope, which older kernels lack.
func eachScope(t *testing.T, test func(u *user)) {
	t.Helper()
	compare(t, test)
	t.Run("without landlock", func(t *testing.T) { test(newJailedUser(t, "--without", "landlock")) })
}

// hostGets checks that the caller was sent a signal only if there was no jail.
func (u *user) hostGets(unconfined string) {
	u.t.Helper()
	want := unconfined
	if u.jailed {
		want = ""
	}
	u.WaitFor("the host got [")
	if got := u.WaitFor("]"); got != want {
		u.t.Errorf("the host got %q, want %q; the terminal shows:\n%s", got, want, u.Output())
	}
}

func TestSignalsToTheGroupStayInside(t *testing.T) {
	for _, name := range []string{"INT", "QUIT", "TERM", "HUP"} {
		t.Run(name, func(t *testing.T) {
			eachScope(t, func(u *user) {
				u.perl("caller", caller)
				// The command has the terminal, so its death looks like one by a key.
				u.Script("program", "ulimit -c 0; stty sane; echo ready; kill -"+name+" 0")
				u.lead("./caller", "run", "./program")
				u.WaitFor("ready\n")
				u.hostGets(name)
			})
		})
	}
}

// O_ASYNC on a terminal aims a signal of the command's choice at the foreground
// group, even from outside the session.
func TestAsyncInputSignalsNoHostProcess(t *testing.T) {
	ways := map[string]string{
		"fcntl": fmt.Sprintf("fcntl STDIN, %d, %d", unix.F_SETFL, unix.O_ASYNC),
		"ioctl": `ioctl STDIN, 0x5452, $on = pack "i", 1`, // FIOASYNC
	}
	for way, enable := range ways {
		for _, run := range []string{"run", "setsid -w run"} {
			t.Run(way+" "+run, func(t *testing.T) {
				eachScope(t, func(u *user) {
					u.perl("caller", caller)
					u.perl("program", fmt.Sprintf(`$SIG{USR1} = "IGNORE"; fcntl STDIN, %d, %d; %s;
						print "ready\n"; vec($input, 0, 1) = 1; select $input, undef, undef, undef; idle("go")`,
						unix.F_SETSIG, unix.SIGUSR1, enable))
					u.lead(append(strings.Fields("./caller "+run), "./program")...)
					u.WaitFor("ready\n")
					u.enter("key")
					u.Write("go", "")
					u.hostGets("USR1")
				})
			})
		}
	}
}

func TestTerminalCannotBeGivenToAHostGroup(t *testing.T) {
	eachScope(t, func(u *user) {
		u.perl("caller", caller)
		u.perl("program", `use POSIX; $SIG{TTOU} = "IGNORE";
			print "result: ", tcsetpgrp(0, $ARGV[0]) ? "ok" : $!{ESRCH} ? "ESRCH" : $!, "\n"`)
		u.lead("./caller", "run", "./program", "HOST_GROUP")
		want := map[bool]string{false: "ok", true: "ESRCH"}[u.jailed]
		u.WaitFor("result: ")
		if got := u.WaitFor("\n"); got != want {
			u.t.Errorf("tcsetpgrp: %s, want %s", got, want)
		}
	})
}

// A command can suspend the job that it is part of, as an editor does, and no other.
func TestStoppingItselfStopsOnlyItsJob(t *testing.T) {
	eachScope(t, func(u *user) {
		u.perl("other", `print "ready\n"; idle("go"); print "still running\n"`)
		u.login()
		u.starts("./other &")
		u.enter(`run sh -c 'kill -TSTP 0; echo went on$?'`)
		u.WaitFor("Stopped")
		u.Write("go", "")
		u.WaitFor("still running\n")
		u.enter("fg %2")
		u.WaitFor("went on0\n")
	})
}
