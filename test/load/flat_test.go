//go:build linux && heavy

package load_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

// workers is how many commands run at once.
const workers = 4

// A commander is Policy.Command or Jail.Command.
type commander func(ctx context.Context, name string, arg ...string) *sandbox.Cmd

// run runs the nth command. Between them they take every way in and out.
func (command commander) run(ctx context.Context, n int) error {
	ctx, cancel := context.WithTimeout(ctx, jailtest.Patience)
	defer cancel()
	text := strconv.Itoa(n)
	switch n % 10 {
	case 0:
		cmd := command(ctx, "sleep", "3600")
		if err := cmd.Start(); err != nil {
			return err
		}
		cancel()
		return expect(cmd.Wait(), context.Canceled)
	case 1:
		return expect(command(ctx, "no-such-program").Run(), sandbox.ErrNotFound)
	case 2:
		cmd := command(ctx, "echo", text)
		master, err := cmd.StartTerminal(24, 80)
		if err != nil {
			return err
		}
		screen, _ := io.ReadAll(master) // it ends with EIO
		return errors.Join(cmd.Wait(), master.Close(), same(screen, text+"\r\n"))
	case 3:
		cmd := command(ctx, "sh", "-c", "true & exit 3") // which leaves an orphan
		if err := cmd.Run(); cmd.Result == nil || cmd.Result.Code != 3 {
			return errors.Join(errors.New("want status 3"), err)
		}
		return nil
	case 4, 5, 6:
		cmd := command(ctx, "cat")
		cmd.Stdin = strings.NewReader(text)
		out, err := cmd.Output()
		return errors.Join(err, same(out, text))
	}
	return command(ctx, "true").Run()
}

func expect(err, want error) error {
	if errors.Is(err, want) {
		return nil
	}
	return errors.Join(fmt.Errorf("want the error %q", want.Error()), err)
}

func same(got []byte, want string) error {
	if string(got) != want {
		return fmt.Errorf("printed %q, want %q", got, want)
	}
	return nil
}

func repeat(t *testing.T, count int, run func(ctx context.Context, n int) error) {
	t.Helper()
	var next atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for n := int(next.Add(1)); n <= count && !t.Failed(); n = int(next.Add(1)) {
				if err := run(t.Context(), n); err != nil {
					t.Errorf("command %d: %v", n, err)
				}
			}
		})
	}
	if group.Wait(); t.Failed() {
		t.FailNow()
	}
}

// ownCheckout returns a policy for a checkout of whoever runs the test.
func ownCheckout(t *testing.T) sandbox.Policy {
	t.Helper()
	jailtest.Need(t, "git")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", "")
	dir := t.TempDir()
	jailtest.Run(t, exec.Command("git", "init", "-q", dir)).OK(t)
	return sandbox.Policy{ReadWrite: []string{dir}}
}

func TestWarmCommandsLeaveNothingBehind(t *testing.T) {
	j, err := ownCheckout(t).Open(t.Context())
	must(t, err)
	defer func() { must(t, j.Close()) }()
	first := children(t, os.Getpid())
	if len(first) != 1 {
		t.Fatalf("the host has the children %v", first)
	}
	host, pid1 := func() usage { return ownUsage(t) }, func() usage { return usageOf(t, first[0]) }

	repeat(t, 500, commander(j.Command).run)
	hostBefore, pid1Before := host(), pid1()
	repeat(t, scaled(10_000), commander(j.Command).run)
	wantFlat(t, "the host", hostBefore, host)
	wantFlat(t, "the first process", pid1Before, pid1)
}

func TestOneShotRunsLeaveNothingBehind(t *testing.T) {
	command := commander(ownCheckout(t).Command)
	repeat(t, 100, command.run)
	before := ownUsage(t)
	repeat(t, scaled(2000), command.run)
	wantFlat(t, "the host", before, func() usage { return ownUsage(t) })
}

func TestExecsLeaveNothingInTheHolder(t *testing.T) {
	w := checkout(t)
	w.Jail("start", "load", "--rw", ".").OK(t)
	defer func() { w.Jail("stop", "load").OK(t) }()
	pid := holderIn(t, w)
	run := func(_ context.Context, n int) error {
		cmd := w.JailCommand("exec", "load", "--", "cat")
		if n%2 == 0 {
			cmd.Stdin = strings.NewReader("text\n")
		} else {
			file, err := os.Open(w.Path("file"))
			if err != nil {
				return err
			}
			defer file.Close()
			cmd.Stdin = file
		}
		out, err := cmd.CombinedOutput()
		return errors.Join(err, same(out, "text\n"))
	}
	repeat(t, 200, run)
	before := usageOf(t, pid)
	repeat(t, scaled(1000), run)
	wantFlat(t, "the holder", before, func() usage { return usageOf(t, pid) })
}

// holderIn finds the holder that was started in the world's project.
func holderIn(t *testing.T, w *jailtest.World) int {
	t.Helper()
	entries, err := os.ReadDir("/proc")
	must(t, err)
	for _, entry := range entries {
		if cwd, _ := os.Readlink("/proc/" + entry.Name() + "/cwd"); cwd != w.Project {
			continue
		}
		if args, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); strings.HasPrefix(string(args), "jail-holder") {
			pid, err := strconv.Atoi(entry.Name())
			must(t, err)
			return pid
		}
	}
	t.Fatal("there is no holder")
	return 0
}
