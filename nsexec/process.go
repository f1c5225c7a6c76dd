//go:build linux

package nsexec

import (
	"syscall"
	"time"
)

// A Process is a command that runs in a jail.
type Process struct {
	jail    *Jail
	id      uint64
	stopped chan syscall.Signal
	exited  chan Exit
}

// Exit says how a process ended, and what it and the children that it waited
// for have used.
type Exit struct {
	Status     syscall.WaitStatus
	CPUTime    time.Duration
	PeakMemory int64 // the largest resident set, in bytes
}

// Target says which of a command's processes get a signal.
type Target uint8

// The targets.
const (
	// Leader is the command's first process.
	Leader Target = iota
	// Group is its process group.
	Group
	// Tree is its descendants, and the members of its session if it has one of
	// its own. That misses only a process that has left both.
	Tree
)

// Spawn starts a command, and returns once it has been executed.
func (j *Jail) Spawn(cmd Command) (*Process, error) {
	p := &Process{jail: j, stopped: make(chan syscall.Signal, 1), exited: make(chan Exit, 1)}
	if _, err := j.call(&message{op: opSpawn, command: cmd, files: cmd.Files}, p); err != nil {
		return nil, err
	}
	return p, nil
}

// Wait waits for the process to end, or for its jail to. Call it once.
func (p *Process) Wait() (Exit, error) { return await(p.jail, p.exited) }

// Stopped delivers the signal each time that the process is stopped by one.
func (p *Process) Stopped() <-chan syscall.Signal { return p.stopped }

// Signal sends a signal. It does nothing once the process has ended.
func (p *Process) Signal(sig syscall.Signal, target Target) error {
	return p.jail.send(&message{op: opSignal, process: p.id, signal: sig, target: target})
}

// Foreground makes the process's group the foreground group of the host's
// controlling terminal. The host cannot: it has no number for that group.
func (p *Process) Foreground() error {
	_, err := p.jail.call(&message{op: opForeground, process: p.id}, nil)
	return err
}
