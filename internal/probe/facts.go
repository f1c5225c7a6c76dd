//go:build linux

package probe

import (
	"fmt"
	"strings"
)

// facts are what a process can learn of its host. The zero value of a field
// is an ordinary host, or a fact that could not be read.
type facts struct {
	confinement

	release, version string // of the kernel, as uname(2) has them
	executable       string
	engine           engine

	root      bool // the effective uid is 0
	canAdmin  bool // CAP_SYS_ADMIN
	noSetfcap bool // CAP_SETFCAP is missing

	sysctls   map[string]int // those of [sysctlNames] that exist
	appArmor  string         // this process's label, such as "docker-default (enforce)"
	modules   []string       // the security modules in force
	noFilters bool           // the kernel has no seccomp filters

	noProc     bool
	procCovers []string // mounts that hide parts of /proc
	rootType   string   // the filesystem type of "/"
	chrooted   bool

	// These two come from trials, which only follow a failed clone.
	cloneFiltered bool   // a filter answers before the kernel does
	exhausted     string // the sysctl of the kind of namespace that has run out
}

// confinement is the part of the facts that tells a jail from other places.
type confinement struct {
	marked     bool // JAIL=1
	underStage bool // PID 1 is a jail's
	noNewPrivs bool
	filtered   bool // a seccomp filter applies
}

// inJail does not rest on the variable alone, which anyone can set or clear.
func (c confinement) inJail() bool {
	return c.noNewPrivs && (c.underStage || c.marked && c.filtered)
}

// An engine runs containers. Each has its own spelling of the same options.
type engine uint8

const (
	noEngine engine = iota
	docker          // and any engine that is not recognised
	podman
	kubernetes
)

const (
	sysctlUserLimit    = "user.max_user_namespaces"
	sysctlNetLimit     = "user.max_net_namespaces"
	sysctlUnprivileged = "kernel.unprivileged_userns_clone"
	sysctlAppArmor     = "kernel.apparmor_restrict_unprivileged_userns"
)

// sysctlIs reports whether a sysctl exists and has the value.
func (h *facts) sysctlIs(name string, value int) bool {
	got, ok := h.sysctls[name]
	return ok && got == value
}

// kernelBefore is false for a release that it cannot read.
func (h *facts) kernelBefore(major, minor int) bool {
	var gotMajor, gotMinor int
	if _, err := fmt.Sscanf(h.release, "%d.%d", &gotMajor, &gotMinor); err != nil {
		return false
	}
	return gotMajor < major || gotMajor == major && gotMinor < minor
}

// wsl1 translates system calls, and has no Linux kernel. WSL 2, which has one,
// writes the name in lower case.
func (h *facts) wsl1() bool { return strings.HasSuffix(h.release, "-Microsoft") }

func (h *facts) wsl2() bool { return strings.Contains(h.release, "-microsoft-") }

// gVisor gives a made-up build date, the same in every release.
func (h *facts) gVisor() bool {
	return strings.Contains(h.release, "gvisor") || h.version == "#1 SMP Sun Jan 10 15:06:54 PST 2016"
}

// appArmorProfile is the profile that restricts this process, if any.
func (h *facts) appArmorProfile() string {
	name, enforced := strings.CutSuffix(h.appArmor, " (enforce)")
	if !enforced {
		return ""
	}
	return name
}

// restrictedByUbuntu reports whether AppArmor withholds the capabilities of a
// user namespace made by this process. A process under a profile of its own
// is governed by that instead.
func (h *facts) restrictedByUbuntu() bool {
	return h.sysctlIs(sysctlAppArmor, 1) && !h.canAdmin && (h.appArmor == "" || h.appArmor == "unconfined")
}
