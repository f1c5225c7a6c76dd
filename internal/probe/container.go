//go:build linux

package probe

import (
	"fmt"
	"strings"
)

// The entries that a container's seccomp profile needs, in Docker's format.
// The mount calls reach no further than the namespaces that jail makes.
const (
	namespaceRule = `{"action": "SCMP_ACT_ALLOW", "names": ["clone", "mount", "umount2", "pivot_root",` + "\n" +
		`  "fsopen", "fsconfig", "fsmount", "open_tree", "move_mount", "mount_setattr", "openat2"]}`
	landlockRule = `{"action": "SCMP_ACT_ALLOW", "names": ["landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self"]}`
	seccompRule  = `{"action": "SCMP_ACT_ALLOW", "names": ["seccomp"]}`
)

// containerOptions are the options that lift each of a container's obstacles.
type containerOptions struct{ intro, seccomp, unmask, appArmor string }

func (e engine) options() containerOptions {
	if e == kubernetes {
		return containerOptions{
			intro:    "set in the container's securityContext:",
			seccomp:  "seccompProfile: {type: Localhost, localhostProfile: jail-seccomp.json}",
			unmask:   "procMount: Unmasked  # with hostUsers: false in the pod's spec",
			appArmor: "appArmorProfile: {type: Unconfined}",
		}
	}
	o := containerOptions{
		intro:    "start the container with:",
		seccomp:  "--security-opt seccomp=jail-seccomp.json",
		unmask:   "--security-opt systempaths=unconfined",
		appArmor: "--security-opt apparmor=unconfined",
	}
	if e == podman {
		o.unmask = "--security-opt 'unmask=/proc/*'"
	}
	return o
}

// liftObstacles gives the options for every obstacle to namespaces that is in
// sight, so that one restart of the container is enough.
func liftObstacles(h *facts, filter bool) string {
	o := h.engine.options()
	lines := []string{o.intro}
	if filter {
		lines = append(lines, paste(o.seccomp))
	}
	if len(h.procCovers) > 0 {
		lines = append(lines, paste(o.unmask))
	}
	if h.appArmorProfile() != "" {
		lines = append(lines, paste(o.appArmor))
	}
	return fix(lines...)
}

func describeProfile(rule string) string {
	return fix(`where jail-seccomp.json is the engine's default profile with this added to "syscalls":`, paste(rule))
}

func filteredNamespaces(h *facts) Diagnosis {
	if h.engine == noEngine {
		return Diagnosis{
			SyscallFilter, layerNamespaces,
			"a seccomp filter around this process refuses namespaces or mounts",
			fix("run jail outside that sandbox, or relax it; for a systemd unit:",
				paste("RestrictNamespaces=no"), paste("SystemCallFilter=@mount  # only if it has a list of allowed calls"),
				"for a container, add this to the \"syscalls\" of its seccomp profile:", paste(namespaceRule),
				without(layerNamespaces)),
		}
	}
	return Diagnosis{
		SyscallFilter, layerNamespaces,
		"the container's seccomp filter refuses namespaces or mounts",
		fix(liftObstacles(h, true), describeProfile(namespaceRule), without(layerNamespaces)),
	}
}

// filteredLayer is for the calls of Landlock or of seccomp itself.
func filteredLayer(h *facts, layer, rule string) Diagnosis {
	remedy := "allow them in that filter; for a systemd unit, add @sandbox to SystemCallFilter"
	if h.engine != noEngine {
		o := h.engine.options()
		remedy = fix(o.intro, paste(o.seccomp), describeProfile(rule))
	}
	return Diagnosis{
		SyscallFilter, layer,
		"a seccomp filter around this process refuses the " + layer + " system calls",
		fix(remedy, without(layer)),
	}
}

func maskedProc(h *facts) Diagnosis {
	covers := printable(h.procCovers[0])
	if more := len(h.procCovers) - 1; more > 0 {
		covers += fmt.Sprintf(" and %d more", more)
	}
	remedy := liftObstacles(h, false)
	if h.engine == noEngine {
		remedy = fix("remove those mounts; in a systemd unit they come from ProtectKernelTunables, ProtectKernelLogs and ProtectHostname",
			"or, if this is a container, "+remedy)
	}
	return Diagnosis{
		MaskedProc, layerProc,
		"mounts hide parts of /proc (" + covers + "), so the kernel refuses a fresh one",
		fix(remedy, without(layerProc)),
	}
}

func appArmorConfined(h *facts) Diagnosis {
	profile := printable(h.appArmorProfile())
	remedy := "allow userns, capability, mount, umount and pivot_root in that profile"
	switch {
	case h.engine != noEngine:
		remedy = liftObstacles(h, false)
	case strings.HasPrefix(profile, "snap."):
		remedy = "run jail from a program that is not a strictly confined snap"
	}
	return Diagnosis{
		AppArmorConfined, layerNamespaces,
		"the AppArmor profile " + profile + " keeps this process from setting up namespaces",
		fix(remedy, without(layerNamespaces)),
	}
}
