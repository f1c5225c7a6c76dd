//go:build linux

package terminal

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Descends reports whether the leader of a process group is a descendant of this
// process. That is not known once the leader has ended, or without /proc.
func Descends(group int) (descends, known bool) {
	for pid := group; pid != os.Getpid(); {
		st := readStat(pid)
		if st == nil {
			return false, pid != group
		}
		pid = st.number(fieldParent)
	}
	return true, true
}

// Awaited reports whether a descendant of this process has been stopped for
// using the controlling terminal, while its parent in the same group has not.
func Awaited() bool { return awaitedBeneath(os.Getpid(), readStat(os.Getpid())) }

func awaitedBeneath(pid int, parent stat) bool {
	for _, child := range children(pid) {
		st := readStat(child)
		if st == nil || st.number(fieldSession) != parent.number(fieldSession) {
			continue
		}
		sig := unix.Signal(st.number(fieldExitCode))
		waits := st[0] == "T" && (sig == unix.SIGTTIN || sig == unix.SIGTTOU)
		if waits && st.number(fieldGroup) == parent.number(fieldGroup) || !waits && awaitedBeneath(child, st) {
			return true
		}
	}
	return false
}

// children passes over errors, which mean that a thread has ended or that the
// kernel does not keep these lists.
func children(pid int) (pids []int) {
	dir := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, _ := os.ReadDir(dir)
	for _, thread := range threads {
		list, _ := os.ReadFile(dir + thread.Name() + "/children")
		for word := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(word); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}

// A stat holds the fields of /proc/PID/stat, from the state on.
type stat []string

// The fields, as proc_pid_stat(5) numbers them.
const (
	fieldState    = 3
	fieldParent   = 4
	fieldGroup    = 5
	fieldSession  = 6
	fieldExitCode = 52 // for a stopped process, the signal
)

// readStat returns nil for a process that cannot be seen.
func readStat(pid int) stat {
	text, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil || len(text) == 0 {
		return nil
	}
	// The state follows the name, which may hold anything.
	return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
}

func (st stat) number(field int) int {
	if field-fieldState >= len(st) {
		return 0
	}
	n, _ := strconv.Atoi(st[field-fieldState])
	return n
}
