//go:build linux

package probe

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func decideLandlock(f Failure, h *facts) Diagnosis {
	kernel := "this kernel (" + printable(h.release) + ")"
	switch {
	case f.Errno == unix.EOPNOTSUPP:
		return Diagnosis{
			LandlockOff, layerLandlock,
			"Landlock is built into this kernel, but off at boot",
			fix(enableLandlock(h), without(layerLandlock)),
		}
	case f.Errno == unix.ERANGE:
		return Diagnosis{
			LandlockTooOld, layerLandlock,
			"the Landlock of " + kernel + " is too old: before ABI 2 it lets no file move between folders",
			fix(upgradeKernel(h), without(layerLandlock)),
		}
	case h.filtered && (f.refused() || f.Errno == unix.ENOSYS && slices.Contains(h.modules, "landlock")):
		return filteredLayer(h, layerLandlock, landlockRule)
	case f.Errno != unix.ENOSYS:
		return Diagnosis{}
	case h.kernelBefore(5, 19) || h.wsl2():
		return Diagnosis{LandlockNotBuilt, layerLandlock, kernel + " has no Landlock", fix(upgradeKernel(h), without(layerLandlock))}
	}
	// A filter that predates Landlock gives the same answer as such a kernel.
	doubt := ""
	if h.filtered {
		doubt = "if it has that already, allow the landlock_* calls in the seccomp filter around this process"
	}
	return Diagnosis{
		LandlockNotBuilt, layerLandlock,
		kernel + " was built without Landlock",
		fix("use a kernel with CONFIG_SECURITY_LANDLOCK=y", doubt, without(layerLandlock)),
	}
}

// enableLandlock keeps the modules in force, which a bare lsm=landlock would
// turn off.
func enableLandlock(h *facts) string {
	if len(h.modules) == 0 {
		return "boot the host with lsm=landlock,LIST on the kernel's command line, where LIST is its /sys/kernel/security/lsm"
	}
	return fix("put this on the kernel's command line, in place of any lsm= there, and reboot:",
		paste(printable("lsm=landlock,"+strings.Join(h.modules, ","))))
}

// grantOn9P offers no way out: with no namespaces, only Landlock guards the files.
func grantOn9P(path string, h *facts) Diagnosis {
	if h.gVisor() { // which shows every host folder as 9p
		return emulatedKernel(layerLandlock, h)
	}
	remedy := "move it to a local filesystem, or share it with virtiofs"
	if h.wsl2() {
		remedy = "move it from the Windows drive to the Linux filesystem, under your home folder for one"
	}
	return Diagnosis{
		LandlockFilesystem, layerLandlock,
		printable(path) + " is on a 9p filesystem, where Landlock's rules do not hold",
		fix(remedy, "or run with namespaces, whose mounts make the rules hold"),
	}
}

func decideSeccomp(f Failure, h *facts) Diagnosis {
	switch {
	case h.filtered && (f.refused() || f.Errno == unix.ENOSYS):
		return filteredLayer(h, layerSeccomp, seccompRule)
	// Where filters are known to work, EINVAL is the fault of the one at hand.
	case f.Errno == unix.ENOSYS, f.Errno == unix.EINVAL && h.noFilters:
		return Diagnosis{
			NoSeccomp, layerSeccomp,
			"this kernel was built without seccomp filters",
			fix("use a kernel with CONFIG_SECCOMP_FILTER=y", without(layerSeccomp)),
		}
	}
	return Diagnosis{}
}

func decideOverlay(f Failure, h *facts) Diagnosis {
	var reason, remedy string
	switch f.Errno {
	case unix.ENODEV:
		reason = "the overlay filesystem is not loaded, or not built"
		remedy = fix("load it:", paste("sudo modprobe overlay"))
	case unix.EPERM:
		reason = "this kernel does not let an ordinary user mount an overlay"
		remedy = "use a kernel that does, as Linux has since 5.11"
		if !h.kernelBefore(5, 11) {
			remedy = "look in the kernel's log for a denial by a security module"
		}
	case unix.EINVAL, unix.EOPNOTSUPP:
		reason = "the kernel cannot put an overlay on a cache: it has a mount inside, or lies on a filesystem that takes none"
		remedy = "move the cache to a plain local folder; the kernel's log has the details"
	default:
		return Diagnosis{}
	}
	return Diagnosis{NoOverlay, layerOverlay, reason, fix(remedy, without(layerOverlay))}
}

func upgradeKernel(h *facts) string {
	if h.wsl2() {
		return fix("update WSL's kernel, from Windows:", paste("wsl --update"), paste("wsl --shutdown"))
	}
	return "upgrade to Linux 5.19 or later (on Ubuntu 22.04, install linux-generic-hwe-22.04)"
}

// emulatedKernel offers no way out: with neither Landlock nor the mounts,
// nothing would guard the files.
func emulatedKernel(layer string, h *facts) Diagnosis {
	if h.wsl1() {
		return Diagnosis{
			WSL1, layer,
			"WSL 1 has no Linux kernel, and so neither Landlock nor seccomp filters",
			fix("convert the distribution to WSL 2, from Windows (wsl --list gives its name):", paste("wsl --set-version NAME 2")),
		}
	}
	return Diagnosis{
		GVisor, layer,
		"this is gVisor, whose kernel lacks features that jail is built on",
		"use another runtime, such as runc or crun, or let gVisor be the sandbox and run the command directly",
	}
}
