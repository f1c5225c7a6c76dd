//go:build linux

// Package proctree finds the processes that descend from one, in /proc.
package proctree

import (
	"os"
	"strconv"

	"github.com/jail/jail/internal/procstat"
	"golang.org/x/sys/unix"
)

// A Process is what /proc says of one process.
type Process struct {
	PID     int
	parent  int
	session int
}

// Beneath returns the descendants of root, and the members of the session that
// it leads with theirs. It is nil when there is no /proc to look in.
func Beneath(root int) []Process {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil // its numbers are those of another PID namespace
	}
	entries, _ := os.ReadDir("/proc")
	children := map[int][]Process{}
	for _, entry := range entries {
		p, ok := read(entry.Name())
		switch {
		case !ok || p.PID == root:
		case p.session == root:
			children[root] = append(children[root], p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	found := append([]Process{}, children[root]...)
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found
}

// Signal sends sig to everything beneath root, but not to root, and reports
// whether it could look. For SIGKILL it first stops them, until no new one
// turns up, so that none can fork its way out.
func Signal(root int, sig unix.Signal) bool {
	first, rounds := sig, 1
	if sig == unix.SIGKILL {
		first, rounds = unix.SIGSTOP, 100
		if root != os.Getpid() {
			_ = unix.Kill(root, first)
		}
	}
	// Kill fails only for processes that have ended since.
	seen := map[int]bool{}
	for before := -1; before < len(seen) && rounds > 0; rounds-- {
		before = len(seen)
		found := Beneath(root)
		if found == nil && before == 0 {
			return false
		}
		for _, p := range found {
			if !seen[p.PID] {
				seen[p.PID] = true
				_ = unix.Kill(p.PID, first)
			}
		}
	}
	if first != sig {
		for pid := range seen {
			_ = unix.Kill(pid, sig)
		}
	}
	return true
}

func read(name string) (p Process, ok bool) {
	pid, err := strconv.Atoi(name)
	if err != nil {
		return p, false
	}
	st, err := procstat.Read(pid)
	return Process{PID: pid, parent: st.Parent, session: st.Session}, err == nil
}
