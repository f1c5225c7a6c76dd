//go:build linux

package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// managerSocket returns the socket on which the caller's systemd manager takes
// calls with no bus in between, or "" if there is none.
func managerSocket() string {
	dirs := []string{os.Getenv("XDG_RUNTIME_DIR"), "/run/user/" + strconv.Itoa(os.Getuid())}
	if os.Getuid() == 0 {
		dirs = []string{"/run"}
	}
	for _, dir := range dirs {
		socket := dir + "/systemd/private"
		if info, err := os.Stat(socket); dir != "" && err == nil && info.Mode().Type() == fs.ModeSocket && unix.Access(socket, unix.W_OK) == nil {
			return socket
		}
	}
	return ""
}

// inScope has systemd make a scope around pid, which it removes when that is empty.
func inScope(socket string, pid int, limits Limits) (*Group, error) {
	unit := newName() + ".scope"
	if err := startScope(socket, unit, pid); err != nil {
		return nil, notDelegated("systemd gave no scope: " + err.Error())
	}
	scope, err := cgroupOf(strconv.Itoa(pid))
	if err != nil {
		return nil, err
	}
	if scope.name() != unit {
		return nil, notDelegated("systemd did not move the jail into " + unit)
	}
	if name := scope.lacks(limits.controllers()...); name != "" {
		return nil, noControllerInScope(name)
	}
	leaf := scope.child("init")
	if err := os.Mkdir(string(leaf), 0o755); err != nil {
		return nil, err
	}
	if err := move(scope, leaf); err != nil {
		return nil, err
	}
	return &Group{dir: scope}, scope.enable(limits.controllers())
}

// startScope returns once the scope runs.
func startScope(socket, unit string, pid int) error {
	conn, err := dial(socket, time.Now().Add(patience))
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Write(startTransientUnit(unit, pid)); err != nil {
		return err
	}
	// A manager sends its signals to every direct connection, unasked.
	for {
		m, err := receive(conn)
		switch {
		case err != nil:
			return err
		case m.kind == kindError:
			return errors.New(m.body.text())
		case m.kind == kindSignal && m.member == "JobRemoved":
			_, _ = m.body.number(), m.body.text() // the job's id and path
			if name, result := m.body.text(), m.body.text(); name == unit && result == "done" {
				return nil
			} else if name == unit {
				return errors.New("the job for " + unit + " ended as " + strconv.Quote(result))
			}
		}
	}
}

// startTransientUnit spells the call as org.freedesktop.systemd1(5) defines it.
func startTransientUnit(unit string, pid int) []byte {
	var body encoder
	property := func(name, signature string) {
		body.align(8)
		body.text(name)
		body.signature(signature)
	}
	body.text(unit)
	body.text("fail")
	body.array(8, func() {
		property("Description", "s")
		body.text("jail")
		property("PIDs", "au")
		body.array(4, func() { body.number(uint32(pid)) })
		property("Delegate", "b")
		body.number(1)
		// The manager's default would bind the first process too, and undercut the limit.
		property("TasksMax", "t")
		body.align(8)
		body.number(^uint32(0))
		body.number(^uint32(0))
		property("CollectMode", "s")
		body.text("inactive-or-failed")
	})
	body.array(8, func() {}) // no further units
	return methodCall("/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", body)
}
