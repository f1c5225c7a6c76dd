package sandbox

import (
	"strconv"
	"syscall"
	"time"
)

// A Result says how a command ended, and what confined it.
type Result struct {
	// Code is the command's exit code, or -1 if a signal ended it.
	Code int
	// Signal is the signal that ended it, or 0.
	Signal syscall.Signal

	WallTime time.Duration
	// CPUTime counts the command and the children that it waited for.
	CPUTime time.Duration
	// PeakMemory is the largest resident set among those, in bytes.
	PeakMemory int64

	// Layers are the layers that were in force.
	Layers []Layer
	// LandlockABI is the version of Landlock that was used, or 0.
	LandlockABI int
}

// Status returns the status that a shell would give: the exit code, or 128 and
// the signal's number.
func (r Result) Status() int {
	if r.Signal != 0 {
		return 128 + int(r.Signal)
	}
	return r.Code
}

func (r Result) describe() string {
	if r.Signal != 0 {
		return "signal: " + r.Signal.String()
	}
	return "exit status " + strconv.Itoa(r.Code)
}
