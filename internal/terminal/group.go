//go:build linux

package terminal

import (
	"bytes"
	"os"
	"strconv"
)

// Descends reports whether the leader of a process group is a descendant of this
// process. That is not known once the leader has ended, or without /proc.
func Descends(group int) (descends, known bool) {
	for pid := group; pid != os.Getpid(); {
		stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		// The state and the parent follow the name, which may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if err != nil || len(fields) < 2 {
			return false, pid != group
		}
		if pid, err = strconv.Atoi(string(fields[1])); err != nil {
			return false, false
		}
	}
	return true, true
}
