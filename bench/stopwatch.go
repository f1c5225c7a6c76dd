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

// A job is work that is timed from inside a jail, which leaves start-up out.
type job struct {
	what string
	argv []string
	// prepare, if set, is called before each run, off the clock.
	prepare func() error
}

// jobRounds is the fewest for a job. Its runs differ by more than its target allows.
const jobRounds = 25

// overhead compares a job in jail with the same one unconfined.
func (w *world) overhead(j job) comparison {
	c := w.overheadWith(j)
	c.target = 1.05
	return c
}

// overheadWith does so for a jail with more flags, and so with no target.
func (w *world) overheadWith(j job, flags ...string) comparison {
	jailed := slices.Concat([]string{w.jail, "--rw", w.project, "--ro", w.self}, flags, []string{"--"})
	return comparison{what: j.what, subject: w.timeJob(j, jailed), against: "unconfined", peer: w.timeJob(j, nil), rounds: jobRounds}
}

func (w *world) timeJob(j job, wrapper []string) trial {
	return func() (time.Duration, error) {
		if j.prepare != nil {
			if err := j.prepare(); err != nil {
				return 0, err
			}
		}
		var messages strings.Builder // jail warns of --without at every run
		cmd := w.command(slices.Concat(wrapper, w.role("stopwatch", j.argv...))...)
		cmd.Stderr = &messages
		out, err := cmd.Output()
		if err != nil {
			return 0, fmt.Errorf("%s: %w\n%s", cmd, err, &messages)
		}
		return time.ParseDuration(strings.TrimSpace(string(out)))
	}
}
