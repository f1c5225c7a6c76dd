//go:build linux

package probe

import (
	"slices"

	"golang.org/x/sys/unix"
)

// decide is the whole of the diagnosis, and touches nothing but its arguments.
func decide(f Failure, h *facts) (Diagnosis, bool) {
	var d Diagnosis
	switch {
	case h.noProc && f.Errno == unix.ENOENT && (f.Stage == Clone || f.Stage == Other):
		d = noProc()
	case f.Stage == Other:
	case (h.wsl1() || h.gVisor()) && (f.refused() || f.unknownToKernel()):
		d = emulatedKernel(f.layer(), h)
	case f.Stage == Landlock:
		d = decideLandlock(f, h)
	case f.Stage == Seccomp:
		d = decideSeccomp(f, h)
	case h.inJail() && (f.refused() || f.Errno == unix.ENOSYS || f.Errno == unix.EROFS):
		d = alreadyConfined()
	case f.Stage == Clone:
		d = decideClone(f, h)
	case f.Stage == Overlay:
		d = decideOverlay(f, h)
	default:
		d = decideInside(f, h)
	}
	return d, d.Cause != ""
}

func (f Failure) refused() bool { return f.Errno == unix.EPERM || f.Errno == unix.EACCES }

func (f Failure) unknownToKernel() bool {
	return slices.Contains([]unix.Errno{unix.ENOSYS, unix.EINVAL, unix.EOPNOTSUPP, unix.ENODEV, unix.ENOTTY}, f.Errno) ||
		f.Stage == MapIDs && f.Errno == unix.ENOENT
}

func (f Failure) layer() string {
	switch f.Stage {
	case Proc:
		return layerProc
	case Overlay:
		return layerOverlay
	case Landlock:
		return layerLandlock
	case Seccomp:
		return layerSeccomp
	default:
		return layerNamespaces
	}
}
