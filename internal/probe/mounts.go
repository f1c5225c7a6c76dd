//go:build linux

package probe

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A mountEntry is a line of mountinfo; see proc_pid_mountinfo(5).
type mountEntry struct{ id, device, point, kind string }

func parseMounts(mountinfo string) []mountEntry {
	var mounts []mountEntry
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		kind, _, _ := strings.Cut(after, " ")
		if fields := strings.Fields(before); len(fields) > 4 {
			mounts = append(mounts, mountEntry{id: fields[0], device: fields[2], point: fields[4], kind: kind})
		}
	}
	return mounts
}

// readMounts draws facts from the mount tables of this process and of PID 1.
func (h *facts) readMounts(own, first string) {
	mounts := parseMounts(own)
	var root mountEntry
	for _, m := range mounts {
		switch {
		case m.point == "/":
			root = m
		case m.point == "/proc/sys/fs/binfmt_misc", m.point == "/proc/fs/nfsd":
			// The kernel keeps these empty for mounts, which so hide nothing.
		case strings.HasPrefix(m.point, "/proc/") && !slices.Contains(h.procCovers, m.point):
			h.procCovers = append(h.procCovers, m.point)
		}
	}
	h.rootType = root.kind
	// A chroot into a plain folder leaves no mount at "/". One into a mount
	// point leaves a mount that PID 1 sees somewhere else.
	h.chrooted = len(mounts) > 0 && root.id == "" ||
		slices.ContainsFunc(parseMounts(first), func(m mountEntry) bool { return m.id == root.id && m.point != "/" })
}

// on9P cannot ask statfs(2), to which a 9p server may give the type of its own
// filesystem, as QEMU does. The mount table can be long, so it is read last.
func on9P(path string) bool {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil || unix.Major(st.Dev) != 0 {
		return false
	}
	if !slices.Contains(strings.Fields(read("/proc/filesystems")), "9p") {
		return false
	}
	device := fmt.Sprintf("0:%d", unix.Minor(st.Dev))
	return slices.ContainsFunc(parseMounts(read("/proc/self/mountinfo")),
		func(m mountEntry) bool { return m.device == device && m.kind == "9p" })
}
