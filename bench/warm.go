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
	by, err := w.converse(w.command(w.role("warm-host")...))
	if err != nil {
		return nil, err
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
