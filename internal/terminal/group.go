//go:build linux

package terminal

import (
	"os"
	"strconv"
	"strings"

	"github.com/jail/jail/internal/procstat"
	"golang.org/x/sys/unix"
)

// Descends reports whether the leader of a process group is a descendant of this
// process. That is not known once the leader has ended, or without /proc.
func Descends(group int) (descends, known bool) {
	for pid := group; pid != os.Getpid(); {
		st, err := procstat.Read(pid)
		if err != nil {
			return false, pid != group
		}
		pid = st.Parent
	}
	return true, true
}

// Awaited reports whether a descendant of this process has been stopped for
// using the controlling terminal, while its parent in the same group has not.
func Awaited() bool {
	st, err := procstat.Read(os.Getpid())
	return err == nil && awaitedBeneath(os.Getpid(), st)
}

func awaitedBeneath(pid int, parent procstat.Stat) bool {
	for _, child := range children(pid) {
		st, err := procstat.Read(child)
		if err != nil || st.Session != parent.Session {
			continue
		}
		sig := unix.Signal(st.ExitCode)
		waits := st.State == 'T' && (sig == unix.SIGTTIN || sig == unix.SIGTTOU)
		if waits && st.Group == parent.Group || !waits && awaitedBeneath(child, st) {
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
