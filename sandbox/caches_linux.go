package sandbox

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/jail/jail/internal/mount"
	"golang.org/x/sys/unix"
)

// placeCacheLayers keeps the changes to caches on disk where memory will not do.
// Before Linux 6.6 tmpfs has no user attributes, and without those an overlay
// answers the removal of a cached folder with EIO.
func (pl *plan) placeCacheLayers() {
	const base = "/var/tmp"
	if pl.ScratchSize > 0 || tmpfsHasAttributes() || !canHoldLayers(base) {
		return
	}
	for i := range pl.Mounts {
		m := &pl.Mounts[i]
		if m.Kind != mount.Overlay || m.Layer != "" {
			continue
		}
		if pl.Temporary == "" {
			pl.Temporary = temporaryIn(pl.view.Resolve(base).Path)
		}
		m.Layer, m.Volatile = pl.Temporary+"/"+strconv.Itoa(i), true
		pl.Folders = append(pl.Folders, m.Layer+"/"+mount.Upper, m.Layer+"/"+mount.Work)
	}
}

func temporaryIn(dir string) string { return dir + "/jail-" + strconv.FormatUint(rand.Uint64(), 36) }

func tmpfsHasAttributes() bool {
	var major, minor int
	_, err := fmt.Sscanf(kernelRelease(), "%d.%d", &major, &minor)
	return err != nil || major > 6 || major == 6 && minor >= 6
}

func canHoldLayers(dir string) bool {
	var st unix.Statfs_t
	if unix.Statfs(dir, &st) != nil || unix.Access(dir, unix.R_OK|unix.W_OK) != nil {
		return false
	}
	kind := uint32(st.Type) //nolint:gosec // a magic number has 32 bits
	return kind == unix.EXT4_SUPER_MAGIC || kind == unix.XFS_SUPER_MAGIC || kind == unix.BTRFS_SUPER_MAGIC
}

func kernelRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // it fails only for a bad pointer
	return unix.ByteSliceToString(name.Release[:])
}
