//go:build linux

package nsexec

import (
	"github.com/jail/jail/internal/mount"
	"golang.org/x/sys/unix"
)

// overlay names its layers by descriptor, which needs no escaping and cannot
// be redirected.
func (r *root) overlay(m *mount.Entry) (int, error) {
	lower, err := locate(unix.AT_FDCWD, m.Source)
	if err != nil {
		return 0, err
	}
	defer release(lower)
	layer, err := r.openLayer(m, lower)
	if err != nil {
		return 0, err
	}
	defer release(layer)
	if m.Seed != "" {
		if err := writeFile(layer, mount.Upper+"/"+m.Seed, m.Data, unix.O_CREAT|unix.O_EXCL, 0o644); err != nil {
			return 0, err
		}
	}
	options := []option{
		{"lowerdir", descriptorPath(lower)},
		{"upperdir", descriptorPath(layer) + "/" + mount.Upper},
		{"workdir", descriptorPath(layer) + "/" + mount.Work},
		{"userxattr", ""},
	}
	if m.Volatile {
		options = append(options, option{"volatile", ""})
	}
	return newFilesystem("overlay", unix.MOUNT_ATTR_NODEV, options...)
}

// openLayer returns the folder that takes an overlay's changes.
func (r *root) openLayer(m *mount.Entry, lower int) (int, error) {
	if m.Layer != "" {
		return locate(unix.AT_FDCWD, m.Layer)
	}
	var st unix.Stat_t
	if err := unix.Fstat(lower, &st); err != nil {
		return 0, err
	}
	name, err := r.stash(unix.S_IFDIR|0o700, "")
	if err != nil {
		return 0, err
	}
	// The merged folder takes its mode from the upper one.
	if err := unix.Mkdirat(r.store, name+"/"+mount.Upper, st.Mode); err != nil {
		return 0, err
	}
	if err := unix.Mkdirat(r.store, name+"/"+mount.Work, 0o700); err != nil {
		return 0, err
	}
	return locate(r.store, name)
}
