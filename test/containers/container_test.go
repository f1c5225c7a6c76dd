//go:build linux && heavy

package containers

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/jail/jail/internal/guest"
	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/test/hosts/verdict"
)

// A container has the settings of docker run, less its AppArmor profile.
type container struct {
	runtime      ociRuntime
	uid          uint32
	capabilities []string
	profile      *seccomp.Seccomp
	unmasked     bool
}

func newContainer(r ociRuntime, uid uint32) *container {
	return &container{
		runtime: r, uid: uid, profile: seccomp.DefaultProfile(),
		capabilities: []string{
			"CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_MKNOD",
			"CAP_NET_BIND_SERVICE", "CAP_NET_RAW", "CAP_SETFCAP", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_CHROOT",
		},
	}
}

// follow changes the container as a fix says, and fails on any other advice.
func (c *container) follow(t *testing.T, p verdict.Problem) {
	t.Helper()
	options, rule, _ := strings.Cut(p.Pasted(t), "{")
	for option := range strings.Lines(options) {
		switch strings.TrimSpace(option) {
		case "--security-opt seccomp=jail-seccomp.json":
			var added seccomp.Syscall
			jailtest.Must(t, json.Unmarshal([]byte("{"+rule), &added))
			c.profile.Syscalls = append(c.profile.Syscalls, &added)
		case "--security-opt systempaths=unconfined":
			c.unmasked = true
		case "--cap-add SETFCAP":
			c.capabilities = append(c.capabilities, "CAP_SETFCAP")
		default:
			t.Fatalf("unknown option %q", option)
		}
	}
}

func (c *container) spec(t testing.TB, script string) *specs.Spec {
	t.Helper()
	spec := &specs.Spec{
		Version: "1.0.2",
		Root:    &specs.Root{Path: c.runtime.rootfs},
		Process: &specs.Process{
			Args: []string{"/bin/sh", "-c", script}, Cwd: "/",
			Env:          []string{"PATH=/usr/local/bin:/bin", "HOME=/home/user"},
			User:         specs.User{UID: c.uid, GID: c.uid},
			Capabilities: &specs.LinuxCapabilities{Bounding: c.capabilities, Permitted: c.capabilities, Effective: c.capabilities},
		},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc", Options: []string{"nosuid", "noexec", "nodev"}},
			{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "strictatime", "mode=755"}},
			{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666"}},
			{Destination: "/dev/shm", Type: "tmpfs", Source: "shm", Options: []string{"nosuid", "noexec", "nodev", "mode=1777"}},
			{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: []string{"ro", "nosuid", "noexec", "nodev"}},
		},
		Linux: &specs.Linux{Namespaces: []specs.LinuxNamespace{
			{Type: "mount"}, {Type: "network"}, {Type: "uts"}, {Type: "pid"}, {Type: "ipc"},
		}},
	}
	if !c.unmasked {
		spec.Linux.MaskedPaths = []string{
			"/proc/acpi", "/proc/asound", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/sched_debug",
			"/proc/scsi", "/proc/timer_list", "/proc/timer_stats", "/sys/firmware",
		}
		spec.Linux.ReadonlyPaths = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}
	}
	if c.profile != nil {
		text, err := json.Marshal(c.profile)
		jailtest.Must(t, err)
		spec.Linux.Seccomp, err = seccomp.LoadProfile(string(text), spec)
		jailtest.Must(t, err)
	}
	return spec
}

// host starts the container anew for each script, with the settings of the moment.
func (c *container) host() verdict.Host {
	return func(t testing.TB, script string) guest.Result {
		t.Helper()
		config, err := json.Marshal(c.spec(t, script))
		jailtest.Must(t, err)
		result := c.runtime.run(t, string(config))
		result.Script = script
		return result
	}
}
