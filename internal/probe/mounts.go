//go:build linux

package probe

import (
	"slices"
	"strings"
)

// A mountEntry is a line of mountinfo; see proc_pid_mountinfo(5).
type mountEntry struct{ id, point, kind string }

func parseMounts(mountinfo string) []mountEntry {
	var mounts []mountEntry
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		kind, _, _ := strings.Cut(after, " ")
		if fields := strings.Fields(before); len(fields) > 4 {
			mounts = append(mounts, mountEntry{id: fields[0], point: fields[4], kind: kind})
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
