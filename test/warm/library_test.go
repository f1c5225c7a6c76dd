//go:build linux

package warm_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
	"golang.org/x/sys/unix"
)

// open opens a jail as whoever runs the test, with a scratch home.
func open(t *testing.T, policy sandbox.Policy) *sandbox.Jail {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", "")
	ctx, cancel := context.WithTimeout(t.Context(), jailtest.Patience)
	t.Cleanup(cancel)
	j, err := policy.Open(ctx)
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })
	return j
}

func output(t *testing.T, j *sandbox.Jail, argv ...string) string {
	t.Helper()
	out, err := j.Command(t.Context(), argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, out)
	}
	return string(out)
}

func startScript(ctx context.Context, t *testing.T, j *sandbox.Jail, script string) (*sandbox.Cmd, tether) {
	t.Helper()
	cmd, out := j.Command(ctx, "sh", "-c", script), newTether(t)
	cmd.Stdout = out.w
	must(t, cmd.Start())
	out.ready(t)
	return cmd, out
}

func TestAServerOutlivesTheCommandThatStartedIt(t *testing.T) {
	jailtest.Need(t, "perl")
	helper := jailtest.Helper(t)
	policy := sandbox.Policy{ReadOnly: []string{helper}}
	j, other := open(t, policy), open(t, policy)
	// It logs each request to the output of a command that is long over.
	output(t, j, "perl", "-MIO::Socket::INET", "-e", `
		$server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 8) or die $!;
		exit if fork;
		while ($client = $server->accept) { print STDERR "request\n"; print $client ++$count; close $client }`)
	for _, answer := range []string{"ok\n1", "ok\n2", "ok\n3"} {
		if got := output(t, j, helper, "ask", "tcp", "127.0.0.1:8000"); got != answer {
			t.Errorf("got %q, want %q", got, answer)
		}
	}
	if got := output(t, other, helper, "ask", "tcp", "127.0.0.1:8000"); got != "ECONNREFUSED\n" {
		t.Errorf("another jail got %q", got)
	}
}

func TestEachCommandHasItsOwnTerminalAndEnvironment(t *testing.T) {
	const commands = 6
	j := open(t, sandbox.Policy{})
	var started, ended sync.WaitGroup
	started.Add(commands)
	terminals := make([]string, commands)
	for i := range commands {
		ended.Go(func() {
			cmd := j.Command(t.Context(), "sh", "-c", `read key; echo "$key $N $(stty size) $(tty)"`)
			cmd.Env = []string{"N=" + strconv.Itoa(i)}
			master, err := cmd.StartTerminal(uint16(10+i), 80)
			if started.Done(); err != nil {
				t.Error(err)
				return
			}
			defer master.Close()
			started.Wait()
			fmt.Fprintf(master, "key%d\n", i)
			screen, _ := io.ReadAll(master) // it ends with EIO
			var found bool
			_, terminals[i], found = strings.Cut(string(screen), fmt.Sprintf("key%d %d %d 80 /dev/pts/", i, i, 10+i))
			if err := cmd.Wait(); err != nil || !found {
				t.Errorf("command %d showed %q, %v", i, screen, err)
			}
		})
	}
	ended.Wait()
	if slices.Sort(terminals); len(slices.Compact(slices.Clone(terminals))) != commands {
		t.Errorf("the terminals were %q", terminals)
	}
}

func TestCancellingKillsOneTree(t *testing.T) {
	j := open(t, sandbox.Policy{})
	// A child, an orphan that stays in the session, and a child that leaves it.
	const tree = `sleep 3600 & (sleep 3600 &); setsid sh -c 'echo ready; exec sleep 3600' & wait`
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	doomed, out := startScript(ctx, t, j, tree)
	spared, _ := startScript(t.Context(), t, j, tree)
	cancel()
	if err := doomed.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("ended with %v", err)
	}
	out.rest(t)
	jailtest.Eventually(t, "the other tree to be all that is left", func() bool {
		return output(t, j, "sh", "-c", "cat /proc/[0-9]*/stat 2>/dev/null | grep -c '(sleep) S'; :") == "3\n"
	})
	must(t, spared.Signal(unix.SIGTERM))
	if _ = spared.Wait(); spared.Result.Signal != unix.SIGTERM {
		t.Errorf("the other command ended with %+v", spared.Result)
	}
}

func TestADetachedDaemonLivesUntilTheJailEnds(t *testing.T) {
	j := open(t, sandbox.Policy{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd, out := startScript(ctx, t, j, `mkfifo /tmp/up /tmp/go
		(setsid sh -c ': >/tmp/up; cat /tmp/go; exec sleep 3600' &)
		cat /tmp/up; echo ready; sleep 3600`)
	cancel()
	if err := cmd.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("ended with %v", err)
	}
	output(t, j, "sh", "-c", "echo ready >/tmp/go")
	out.ready(t)
	must(t, j.Close())
	out.rest(t)
}

func TestCommandsCannotHarmTheFirstProcess(t *testing.T) {
	helper := jailtest.Helper(t)
	j := open(t, sandbox.Policy{ReadOnly: []string{helper}})
	// The guard keeps the signals in, should the command not be in a jail at all.
	output(t, j, "sh", "-c", `grep -q jail-init /proc/1/cmdline || exit; for sig in $(seq 64); do kill -$sig 1; done 2>/dev/null; :`)
	// Descriptor 3 is the control channel.
	for _, action := range [][]string{
		{"trace", "1"}, {"read", "/proc/1/mem"}, {"write", "/proc/1/mem"}, {"read", "/proc/1/environ"}, {"write", "/proc/1/oom_score_adj"},
		{"readlink", "/proc/1/fd/3"}, {"read", "/proc/1/fd/3"}, {"write", "/proc/1/fd/3"}, {"list", "/proc/1/root/"},
	} {
		if got := output(t, j, append([]string{helper}, action...)...); !strings.HasPrefix(got, "E") {
			t.Errorf("%q gave %q", action, got)
		}
	}
	for thread := range strings.FieldsSeq(output(t, j, "ls", "/proc/1/task")) {
		for _, action := range [][]string{{"trace", thread}, {"readlink", "/proc/1/task/" + thread + "/fd/3"}} {
			if got := output(t, j, append([]string{helper}, action...)...); !strings.HasPrefix(got, "E") {
				t.Errorf("%q gave %q", action, got)
			}
		}
	}
	if got := output(t, j, "sh", "-c", "ls /proc/$$/fd"); got != "0\n1\n2\n" {
		t.Errorf("a command has the descriptors %q", got)
	}
}

func TestCommandsCannotStarveTheFirstProcess(t *testing.T) {
	jailtest.Need(t, "prlimit")
	j := open(t, sandbox.Policy{})
	output(t, j, "sh", "-c", `grep -q jail-init /proc/1/cmdline || exit; prlimit --pid 1 --nofile=0:0 2>/dev/null; :`)
	if got := output(t, j, "echo", "alive"); got != "alive\n" {
		t.Errorf("got %q", got)
	}
}

// The stopper aims at the next few process ids, and so often hits a command
// between its fork and its exec.
func TestStoppingACommandAsItStartsDoesNotWedgeTheJail(t *testing.T) {
	jailtest.Need(t, "perl")
	j := open(t, sandbox.Policy{Timeout: 200 * time.Millisecond})
	const stopper = `exit if fork; setsid; exit unless $$ < 100; $end = time + 2;
		while (time <= $end) { -e "/proc/1/task/$_" or kill STOP, $_ for $$ + 1 .. $$ + 12 }`
	_ = j.Command(t.Context(), "perl", "-MPOSIX", "-e", stopper).Run() // a loaded machine may time it out
	for range 5 {
		cmd := j.Command(t.Context(), "true")
		if err := cmd.Run(); cmd.Result == nil || cmd.Result.Status() != 0 && cmd.Result.Limit != sandbox.LimitTimeout {
			t.Fatalf("want success or a timeout, got %v", err)
		}
	}
}
