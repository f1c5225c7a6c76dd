//go:build linux && heavy

package hosts

import (
	"strings"
	"testing"

	"github.com/jail/jail/internal/guest"
	"github.com/jail/jail/internal/guest/debian"
	"github.com/jail/jail/internal/probe"
)

func TestLandlockOff(t *testing.T) {
	t.Parallel()
	_, user := boot(t, guest.Config{Kernel: guest.Linux61, BootArgs: "lsm=capability,yama"})
	problem := user.Refuses(t, "", "landlock-off")
	mustSay(t, problem.Reason, "off at boot")
	user.Refuses(t, "--without namespaces", "landlock-off")
	if abi := user.Runs(t, problem.WayOut(t)).LandlockABI; abi != 0 {
		t.Errorf("the probe reports ABI %d", abi)
	}

	_, user = boot(t, guest.Config{Kernel: guest.Linux61, BootArgs: strings.TrimSpace(problem.Pasted(t))})
	user.Runs(t, "")
	mustSay(t, user(t, "cat /sys/kernel/security/lsm").OK(t), "landlock", "yama")
}

// Only Ubuntu's kernels have the restriction itself, whose diagnosis is tested
// on recorded facts. Debian's can load its remedy.
func TestAppArmor(t *testing.T) {
	t.Parallel()
	// Debian 12's parser is older than the userns rule.
	dir := debian.Fetch(t, debian.Request{
		Suite: "trixie", Arch: "amd64", Packages: []string{"apparmor", "libc6"},
		Files: []string{"apparmor_parser", "4.0", "libc.so.6", "ld-linux-x86-64.so.2"},
	})
	g, user := boot(t, guest.Config{Kernel: guest.Linux612, Files: map[string]string{
		"apparmor_parser":             dir + "/apparmor_parser",
		"/etc/apparmor.d/abi/4.0":     dir + "/4.0",
		"/lib/libc.so.6":              dir + "/libc.so.6",
		"/lib64/ld-linux-x86-64.so.2": dir + "/ld-linux-x86-64.so.2",
	}})
	load := func(t *testing.T, profile string) {
		t.Helper()
		g.Root(t, "printf %s "+quote(profile)+" | apparmor_parser -r").OK(t)
	}

	t.Run("the profile attaches to its path alone", func(t *testing.T) {
		label := func(dir string) string {
			program := quote(dir + "/cat")
			return g.Root(t, "mkdir -p "+quote(dir)+" && cp /bin/busybox "+program+" && "+program+" /proc/self/attr/apparmor/current").OK(t)
		}
		// Each path comes with one that it would match if taken as a pattern.
		for dir, other := range map[string]string{
			"/srv/plain":           "/srv/plain2",
			"/srv/star*":           "/srv/stars",
			"/srv/any?":            "/srv/any1",
			"/srv/set[ab]":         "/srv/seta",
			"/srv/alt{a,b}":        "/srv/alta",
			"/srv/@{HOME}":         "/srv/home",
			`/srv/back\141\`:       "/srv/backa",
			"/srv/it's \"é\" #^\n": "/srv/it",
		} {
			load(t, probe.AppArmorProfile(dir+"/cat"))
			if got := label(dir); !strings.HasPrefix(got, "jail-srv.") || !strings.HasSuffix(got, " (unconfined)\n") {
				t.Errorf("%q has the label %q", dir, got)
			}
			if got := label(other); got != "unconfined\n" {
				t.Errorf("the profile for %q gave %q the label %q", dir, other, got)
			}
		}
	})

	t.Run("a profile that denies mounts", func(t *testing.T) {
		load(t, `abi <abi/4.0>, profile strict /usr/local/bin/jail flags=(attach_disconnected) {
			file, capability, network, unix, signal, ptrace, userns, deny mount, }`)
		defer g.Root(t, "printf strict >/sys/kernel/security/apparmor/.remove")
		problem := user.Refuses(t, "", "apparmor-confined")
		mustSay(t, problem.Reason, "strict")
		user.Runs(t, problem.WayOut(t))
	})

	t.Run("jail runs under the profile", func(t *testing.T) {
		load(t, probe.AppArmorProfile("/usr/local/bin/jail"))
		user.Runs(t, "")
		mustSay(t, user(t, "jail -- cat /proc/self/attr/apparmor/current").OK(t), "jail-usr.local.bin.jail")
	})
}
