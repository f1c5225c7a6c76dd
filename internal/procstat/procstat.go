// Package procstat reads /proc/PID/stat.
package procstat

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
)

// A Stat is the part of that file which jail uses.
type Stat struct {
	// State is a letter: T for stopped, Z or X for exited.
	State                  byte
	Parent, Group, Session int
	Threads                int
	// Started counts clock ticks from the boot.
	Started uint64
	// ExitCode is the signal, for a stopped process.
	ExitCode int
}

// Read describes a process.
func Read(pid int) (Stat, error) {
	text, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Stat{}, err
	}
	st, ok := parse(text)
	if !ok {
		return Stat{}, errors.New("cannot read the state of process " + strconv.Itoa(pid))
	}
	return st, nil
}

// The fields, as proc_pid_stat(5) numbers them.
const (
	fieldState    = 3
	fieldParent   = 4
	fieldGroup    = 5
	fieldSession  = 6
	fieldThreads  = 20
	fieldStarted  = 22
	fieldExitCode = 52
)

func parse(text []byte) (st Stat, ok bool) {
	// The state follows the program's name, which may hold anything.
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) <= fieldStarted-fieldState {
		return st, false
	}
	number := func(field int) (n int) {
		if field-fieldState < len(fields) {
			n, _ = strconv.Atoi(fields[field-fieldState]) // the kernel wrote it
		}
		return n
	}
	started, err := strconv.ParseUint(fields[fieldStarted-fieldState], 10, 64)
	return Stat{
		State: fields[0][0], Parent: number(fieldParent), Group: number(fieldGroup), Session: number(fieldSession),
		Threads: number(fieldThreads), Started: started, ExitCode: number(fieldExitCode),
	}, err == nil
}
