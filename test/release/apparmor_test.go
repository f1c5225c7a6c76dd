//go:build linux && heavy

package release

import (
	"os"
	"runtime"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/probe"
)

const (
	shippedProfile = "/usr/share/jail/apparmor/jail-usr.bin.jail"
	activeProfile  = "/etc/apparmor.d/jail-usr.bin.jail"
)

// fakeAppArmor returns a package that has only the file that marks an ABI.
func fakeAppArmor(t *testing.T, abi string) string {
	t.Helper()
	dir := t.TempDir()
	write(t, dir+"/tree/etc/apparmor.d/abi/"+abi, "")
	write(t, dir+"/tree/DEBIAN/control",
		"Package: apparmor\nVersion: "+abi+"\nArchitecture: all\nMaintainer: Test <test@example.com>\nDescription: test\n")
	run(t, dir, "dpkg-deb", "--build", "tree", "apparmor.deb")
	return dir + "/apparmor.deb"
}

func (r release) testAppArmor(t *testing.T) {
	deb := r.deb(runtime.GOARCH)
	t.Run("follows the host's version", func(t *testing.T) {
		root, three, four := t.TempDir(), fakeAppArmor(t, "3.0"), fakeAppArmor(t, "4.0")
		for _, step := range []struct {
			action, subject string
			active          bool
		}{
			{"--install", deb, false},
			{"--install", three, false},
			{"--install", deb, false},
			{"--install", four, true},
			{"--install", deb, true},
			{"--install", three, false},
			{"--install", four, true},
			{"--remove", "jail", false},
			{"--install", deb, true},
		} {
			dpkg(t, root, step.action, step.subject)
			if target, _ := os.Readlink(root + activeProfile); (target == shippedProfile) != step.active {
				t.Fatalf("after %v the link leads to %q", step, target)
			}
		}
		if got := run(t, root, "cat", root+shippedProfile); got != probe.AppArmorProfile("/usr/bin/jail") {
			t.Errorf("the profile is:\n%s", got)
		}
		dpkg(t, root, "--purge", "jail")
		if left := run(t, root, "find", ".", "-name", "*jail*"); left != "" {
			t.Errorf("purging left:\n%s", left)
		}
	})

	t.Run("spares the administrator's profile", func(t *testing.T) {
		root := t.TempDir()
		write(t, root+activeProfile, "their own")
		dpkg(t, root, "--install", fakeAppArmor(t, "4.0"), deb)
		dpkg(t, root, "--purge", "jail")
		wantText(t, run(t, root, "cat", root+activeProfile), "their own")
	})

	// The scripts run with a scratch /etc, and stand-ins for AppArmor's programs.
	t.Run("loads it, and survives a failure to", func(t *testing.T) {
		w := jailtest.New(t)
		run(t, w.Project, "dpkg-deb", "--control", deb, "scripts")
		w.Write("etc/apparmor.d/abi/4.0", "")
		w.Script("bin/aa-enabled", "true")
		w.Script("bin/apparmor_parser", `echo "$*"; false`)
		w.Env = append(w.Env, "PATH="+w.Path("bin")+":/usr/bin:/bin")
		result := w.Run("unshare", "--map-root-user", "--mount", "sh", "-c",
			"mount --bind etc /etc && scripts/postinst configure && scripts/prerm remove")
		wantText(t, result.OK(t), "--write-cache "+activeProfile+"\n--remove "+activeProfile+"\n")
		wantText(t, result.Stderr, "cannot load", "cannot unload")
	})
}
