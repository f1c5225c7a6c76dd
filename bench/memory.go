//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func init() { gauges["memory"] = gaugeMemory }

// gaugeMemory adds up the proportional set size of jail's own processes, the
// runner and PID 1, in many jails whose commands wait for input.
func gaugeMemory(w *world) ([]row, error) {
	const jails = 50
	if _, err := w.output("git", "init", "--quiet"); err != nil {
		return nil, err
	}
	var pids []string
	for range jails {
		runner, err := w.startIdle()
		if err != nil {
			return nil, err
		}
		first, err := children(runner)
		if err != nil {
			return nil, err
		}
		pids = append(append(pids, runner), first...)
	}
	total := 0
	for _, pid := range pids {
		size, err := proportionalSize(pid)
		if err != nil {
			return nil, err
		}
		total += size
	}
	return []row{sizeRow(fmt.Sprintf("PSS of an idle jail, each of %d", jails), total/jails, 4e6)}, nil
}

// startIdle returns the runner's pid once the command is running.
func (w *world) startIdle() (pid string, err error) {
	cmd := w.command(w.jail, "--rw", w.project, "--", "sh", "-c", "echo; exec cat")
	input, err := cmd.StdinPipe()
	if err != nil {
		return "", err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	w.cleanups = append(w.cleanups, func() error { return errors.Join(input.Close(), cmd.Wait()) })
	_, err = io.ReadFull(output, make([]byte, 1))
	return strconv.Itoa(cmd.Process.Pid), err
}

func children(pid string) (pids []string, err error) {
	lists, err := filepath.Glob("/proc/" + pid + "/task/*/children")
	if err != nil {
		return nil, err
	}
	for _, list := range lists {
		content, err := os.ReadFile(list)
		if err != nil {
			return nil, err
		}
		pids = append(pids, strings.Fields(string(content))...)
	}
	if len(pids) == 0 {
		return nil, fmt.Errorf("/proc lists no child of process %s", pid)
	}
	return pids, nil
}

// proportionalSize returns a process's PSS in bytes.
func proportionalSize(pid string) (int, error) {
	rollup, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	if err != nil {
		return 0, err
	}
	var kibibytes int
	_, rest, _ := strings.Cut(string(rollup), "\nPss:")
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10, err
}
