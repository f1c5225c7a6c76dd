//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

func init() { roles["stopwatch"] = stopwatch }

// stopwatch runs a command and prints how long it took.
func stopwatch(argv []string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	elapsed, err := timeCommand(cmd)
	if err != nil {
		return err
	}
	_, err = fmt.Println(elapsed)
	return err
}

// timeInside times a command under a wrapper, leaving the wrapper's own time out.
func (w *world) timeInside(wrapper []string, argv ...string) (time.Duration, error) {
	out, err := w.output(slices.Concat(wrapper, w.role("stopwatch", argv...))...)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strings.TrimSpace(out))
}

// overhead compares a command in jail with the same one unconfined. The clock
// runs inside the jail, which leaves start-up out. Before each run, and off the
// clock, it calls prepare unless that is nil.
func (w *world) overhead(what string, prepare func() error, argv ...string) comparison {
	under := func(prefix ...string) trial {
		return func() (time.Duration, error) {
			if prepare != nil {
				if err := prepare(); err != nil {
					return 0, err
				}
			}
			return w.timeInside(prefix, argv...)
		}
	}
	return comparison{
		what: what, subject: under(w.jail, "--rw", w.project, "--ro", w.self, "--"),
		against: "unconfined", peer: under(),
		target: 1.05,
	}
}
