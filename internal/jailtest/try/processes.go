//go:build linux

package try

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Ready is what the action "linger" prints once it runs.
const Ready = "ready\n"

func processActions() map[string]action {
	return map[string]action{
		"environment": func([]string) (string, error) { return strings.Join(os.Environ(), "\n"), nil },

		"kill":  silent(func(a []string) error { return unix.Kill(number(a[0]), unix.Signal(number(a[1]))) }),
		"trace": silent(func(a []string) error { return unix.PtraceSeize(number(a[0])) }),
		"pidfd": silent(func(a []string) error { _, err := unix.PidfdOpen(number(a[0]), 0); return err }),
		"shmat": silent(func(a []string) error { _, err := unix.SysvShmAttach(number(a[0]), 0, 0); return err }),

		"linger": silent(func([]string) error { return linger() }),
		"detach": silent(func([]string) error { return detach() }),
		"detach-and-linger": silent(func([]string) error {
			must(detach())
			return linger()
		}),
		"orphan": silent(func(a []string) error { return orphan(a[0], duration(a[1]), a[2:]) }),
	}
}

func duration(arg string) time.Duration {
	d, err := time.ParseDuration(arg)
	must(err)
	return d
}

// linger lets any process of its user trace it, and runs until its input ends.
func linger() error {
	// EINVAL is a kernel without Yama, where there is nothing to allow.
	if err := unix.Prctl(unix.PR_SET_PTRACER, ^uintptr(0), 0, 0, 0); !errors.Is(err, unix.EINVAL) {
		must(err)
	}
	fmt.Print(Ready)
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

// detach leaves a daemon that lingers on this process's input, and holds its
// output open.
func detach() error {
	daemon := exec.Command(os.Args[0], "linger")
	daemon.Stdin, daemon.Stderr = os.Stdin, os.Stdout
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	awaitReady(start(daemon))
	return nil
}

func start(cmd *exec.Cmd) (stdout io.Reader) {
	stdout, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	return stdout
}

func awaitReady(stdout io.Reader) {
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != Ready {
		fail(errors.Join(fmt.Errorf("the child printed %q", line), err))
	}
}

// orphan starts a command and sends it SIGKILL, either after a delay or when it
// is "ready". The result is ETIMEDOUT if any descendant outlives the grace.
// Their input ends when this process does, which releases those that linger.
func orphan(when string, grace time.Duration, argv []string) error {
	// Every descendant that loses its parent becomes a child of this process.
	must(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	var input [2]int
	must(unix.Pipe2(input[:], unix.O_CLOEXEC))
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = os.NewFile(uintptr(input[0]), "input")
	stdout := start(cmd)
	if when == "ready" {
		awaitReady(stdout)
	} else {
		// The runtime's timers would round this up to whole milliseconds.
		delay := unix.NsecToTimespec(duration(when).Nanoseconds())
		for errors.Is(unix.Nanosleep(&delay, &delay), unix.EINTR) {
		}
	}
	must(cmd.Process.Kill())
	if state, err := cmd.Process.Wait(); err != nil || state.Exited() {
		fail(errors.Join(fmt.Errorf("the command ended before it was killed: %v", state), err))
	}
	// A collected pipe would be closed, and SIGPIPE would end the survivors.
	defer runtime.KeepAlive(stdout)

	gone := make(chan struct{})
	go func() {
		for {
			if _, err := unix.Wait4(-1, nil, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
				close(gone)
				return
			}
		}
	}()
	select {
	case <-gone:
		return nil
	case <-time.After(grace):
		return unix.ETIMEDOUT
	}
}
