//go:build linux

package probe

import (
	"fmt"
	"math"

	"golang.org/x/sys/unix"
)

// roomyLimit is about what the kernel allows by itself with 4 GiB of memory.
const roomyLimit = 16384

// decideClone explains why the namespaces could not be made.
func decideClone(f Failure, h *facts) Diagnosis {
	switch {
	case f.Errno == unix.ENOSPC:
		return outOfNamespaces(f, h)
	case h.cloneFiltered && (f.refused() || f.unknownToKernel()):
		return filteredNamespaces(h)
	case f.Errno == unix.EINVAL:
		return Diagnosis{
			NamespacesNotBuilt, layerNamespaces,
			"this kernel was built without a kind of namespace that jail needs",
			fix("use a kernel with CONFIG_USER_NS, CONFIG_PID_NS, CONFIG_NET_NS, CONFIG_IPC_NS and CONFIG_UTS_NS",
				without(layerNamespaces)),
		}
	case !f.refused():
		return Diagnosis{}
	case h.sysctlIs(sysctlUnprivileged, 0) && !h.canAdmin:
		return Diagnosis{
			UserNamespacesOff, layerNamespaces,
			"user namespaces are off for ordinary users (" + sysctlUnprivileged + " is 0)",
			fix(setSysctl(h, sysctlUnprivileged, 1), without(layerNamespaces)),
		}
	case h.chrooted:
		return chroot()
	case h.restrictedByUbuntu():
		return appArmorRestriction(h)
	case h.appArmorProfile() != "":
		return appArmorConfined(h)
	}
	return Diagnosis{
		NamespacesRefused, layerNamespaces,
		"the kernel refuses this process a user namespace, and none of the usual settings is the cause",
		fix("look in the kernel's log for a denial by a security module such as SELinux, and check that this is no chroot",
			without(layerNamespaces)),
	}
}

// decideInside explains a failure in namespaces that the kernel did make.
func decideInside(f Failure, h *facts) Diagnosis {
	mounting := f.Stage == Mount || f.Stage == Proc || f.Stage == Pivot
	switch {
	case f.Stage == Pivot && f.Errno == unix.EINVAL && h.rootType == "rootfs":
		return initramfs()
	case mounting && f.Errno == unix.EINVAL && h.chrooted:
		return chroot()
	case mounting && f.Errno == unix.ENOSYS && h.filtered && !h.kernelBefore(5, 12):
		return filteredNamespaces(h)
	case mounting && f.Errno == unix.ENOSYS:
		return Diagnosis{
			NoMountAPI, layerNamespaces,
			"this kernel (" + printable(h.release) + ") lacks the mount calls that were complete in Linux 5.12",
			upgradeKernel(h),
		}
	case !f.refused():
		return Diagnosis{}
	case f.Stage == Proc && f.Errno == unix.EPERM && len(h.procCovers) > 0:
		return maskedProc(h)
	case f.Stage == MapIDs && f.Errno == unix.EPERM && h.root && h.noSetfcap:
		return Diagnosis{
			RootUnmappable, layerNamespaces,
			"root cannot enter a user namespace as itself without CAP_SETFCAP",
			fix("run as an ordinary user, or keep that capability; for a container:",
				paste("--cap-add SETFCAP"), without(layerNamespaces)),
		}
	case h.restrictedByUbuntu():
		return appArmorRestriction(h)
	// AppArmor answers EACCES to a mount, and a filter as a rule EPERM.
	case mounting && f.Errno == unix.EPERM && h.filtered:
		return filteredNamespaces(h)
	case h.appArmorProfile() != "":
		return appArmorConfined(h)
	case f.Stage == Mount && f.Errno == unix.EACCES, f.Stage == Privileges:
		return Diagnosis{} // a folder that the user cannot enter; no layer to turn off
	}
	return Diagnosis{
		NamespacesRefused, f.layer(),
		"the kernel made the namespaces, but refuses to let jail set them up",
		fix("look in the kernel's log for a denial by a security module such as SELinux", without(f.layer())),
	}
}

// outOfNamespaces names the limit behind ENOSPC, which every kind shares.
func outOfNamespaces(f Failure, h *facts) Diagnosis {
	for _, kind := range namespaceKinds {
		if !h.sysctlIs(kind.sysctl, 0) || kind.sysctl == sysctlNetLimit && !f.NetNamespace {
			continue
		}
		cause := NamespacesOff
		switch kind.sysctl {
		case sysctlUserLimit:
			cause = UserNamespacesOff
		case sysctlNetLimit:
			cause = NetNamespacesOff
		}
		return Diagnosis{
			cause, layerNamespaces,
			fmt.Sprintf("%s namespaces are off (%s is 0)", kind.name, kind.sysctl),
			fix(setSysctl(h, kind.sysctl, roomyLimit), doWithout(kind.sysctl)),
		}
	}
	for _, kind := range namespaceKinds {
		if kind.sysctl != h.exhausted {
			continue
		}
		limit, known := h.sysctls[kind.sysctl]
		// A new user namespace shows the highest limit, and is bound by its parents'.
		if !known || limit == math.MaxInt32 {
			return Diagnosis{
				NamespacesUsedUp, layerNamespaces,
				kind.name + " namespaces are off or used up by a limit outside this user namespace, or nested too deeply",
				fix("raise "+kind.sysctl+" on the host", doWithout(kind.sysctl)),
			}
		}
		return Diagnosis{
			NamespacesUsedUp, layerNamespaces,
			fmt.Sprintf("%s namespaces are used up (%s is %d)", kind.name, kind.sysctl, limit),
			fix(setSysctl(h, kind.sysctl, max(roomyLimit, 2*min(limit, math.MaxInt32/2))), doWithout(kind.sysctl)),
		}
	}
	return Diagnosis{
		NamespacesUsedUp, layerNamespaces,
		"this user's namespaces were used up a moment ago",
		fix("try again with fewer jails at once, or raise the limits user.max_*_namespaces", without(layerNamespaces)),
	}
}

// doWithout is the smallest loss that spares a kind of namespace.
func doWithout(sysctl string) string {
	if sysctl == sysctlNetLimit {
		return fix("or let the command use the host's network: --net host", without(layerNamespaces))
	}
	return without(layerNamespaces)
}

func setSysctl(h *facts, name string, value int) string {
	where := ""
	if h.engine != noEngine {
		where = " on the container's host"
	}
	return fix("run this"+where+", and put the setting in /etc/sysctl.d to keep it:",
		paste(fmt.Sprintf("sudo sysctl -w %s=%d", name, value)))
}

func chroot() Diagnosis {
	return Diagnosis{
		Chroot, layerNamespaces,
		"this process is in a chroot, where the kernel allows no user namespace",
		fix("run jail outside the chroot, or enter the tree with pivot_root in a mount namespace, as systemd-nspawn does",
			without(layerNamespaces)),
	}
}

func initramfs() Diagnosis {
	return Diagnosis{
		Initramfs, layerNamespaces,
		"the root is the initramfs, which the kernel cannot swap for a jail's root",
		fix("have init move to another root with switch_root; a copy on a tmpfs will do", without(layerNamespaces)),
	}
}

func alreadyConfined() Diagnosis {
	return Diagnosis{
		AlreadyConfined, layerNamespaces,
		"this process is already confined by jail, which allows no new namespaces",
		fix("run the command directly, and the outer jail's policy holds for it",
			"or narrow that policy further: --without "+layerNamespaces),
	}
}

func noProc() Diagnosis {
	return Diagnosis{
		NoProc, layerProc,
		"/proc is not mounted, and jail starts itself through /proc/self/exe",
		fix("mount it:", paste("sudo mount -t proc proc /proc")),
	}
}
