//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/jail/jail/sandbox"
)

func init() {
	measures["warm"] = measureWarm
	roles["warm-host"] = warmHost
}

// measureWarm runs /bin/true from one Go program, in an open jail and by os/exec.
func measureWarm(w *world) ([]comparison, error) {
	cmd := w.command(w.role("warm-host")...)
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w.cleanups = append(w.cleanups, func() error { return errors.Join(requests.Close(), cmd.Wait()) })
	by := func(way string) trial {
		return func() (elapsed time.Duration, err error) {
			if _, err = fmt.Fprintln(requests, way); err == nil {
				_, err = fmt.Fscanln(answers, &elapsed)
			}
			return elapsed, err
		}
	}
	return []comparison{{what: "warm command", subject: by("jail"), against: "os/exec", peer: by("exec"), target: 1.3}}, nil
}

// warmHost runs a command in the way that each line of input names, and prints
// the nanoseconds that this took.
func warmHost([]string) (err error) {
	ctx := context.Background()
	j, err := sandbox.Policy{ReadWrite: []string{"."}}.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	requests := bufio.NewScanner(os.Stdin)
	for requests.Scan() {
		start := time.Now()
		if requests.Text() == "jail" {
			err = j.Command(ctx, "/bin/true").Run()
		} else {
			err = exec.CommandContext(ctx, "/bin/true").Run()
		}
		if err != nil {
			return err
		}
		fmt.Println(time.Since(start).Nanoseconds())
	}
	return requests.Err()
}
