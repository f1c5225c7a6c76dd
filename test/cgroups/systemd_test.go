//go:build linux && heavy

package cgroups

import (
	"debug/elf"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jail/jail/internal/guest"
	"github.com/jail/jail/internal/guest/debian"
	"github.com/jail/jail/internal/jailtest"
)

// systemdFiles returns Debian's systemd and D-Bus, with the libraries that they load.
func systemdFiles(t *testing.T) map[string]string {
	t.Helper()
	dir := debian.Fetch(t, debian.Request{
		Suite: "bookworm", Arch: "amd64",
		Packages: strings.Fields(`systemd libsystemd-shared libsystemd0 dbus-daemon libdbus-1-3 libexpat1 libc6
			libacl1 libapparmor1 libaudit1 libblkid1 libcap2 libcap-ng0 libcrypt1 libgcrypt20 libgpg-error0 libip4tc2
			libkmod2 liblz4-1 liblzma5 libmount1 libpam0g libpcre2-8-0 libseccomp2 libselinux1 libssl3 libzstd1`),
		Files: []string{"systemd", "systemctl", "dbus-daemon", "lib*.so*", "ld-linux-x86-64.so.2"},
	})
	bySoname := map[string]string{}
	libraries, err := filepath.Glob(dir + "/l*.so*")
	jailtest.Must(t, err)
	for _, library := range libraries {
		for _, soname := range dynamic(t, library, elf.DT_SONAME) {
			bySoname[soname] = library
		}
	}
	files := map[string]string{"/lib64/ld-linux-x86-64.so.2": dir + "/ld-linux-x86-64.so.2"}
	var add func(name, from string)
	add = func(name, from string) {
		if files[name] != "" {
			return
		}
		files[name] = from
		for _, needed := range dynamic(t, from, elf.DT_NEEDED) {
			add("/lib/x86_64-linux-gnu/"+needed, bySoname[needed])
		}
	}
	for _, program := range []string{"systemd", "systemctl", "dbus-daemon"} {
		add(program, dir+"/"+program)
	}
	files["start-systemd"] = "testdata/start-systemd.sh"
	return files
}

func dynamic(t *testing.T, name string, tag elf.DynTag) []string {
	t.Helper()
	f, err := elf.Open(name)
	jailtest.Must(t, err)
	defer f.Close()
	values, err := f.DynString(tag)
	jailtest.Must(t, err)
	return values
}

func TestSystemd(t *testing.T) {
	t.Parallel()
	g := boot(t, guest.Config{Kernel: guest.Linux61, Files: systemdFiles(t)})
	g.Root(t, "start-systemd").OK(t)
	// run starts a script in systemd's PID namespace, and in a cgroup of root's, as a login is.
	run := func(t *testing.T, user, script string) guest.Result {
		t.Helper()
		return g.Root(t, "cat >/tmp/script <<'END'\ncd; PATH=/usr/local/bin:/bin\n"+script+"\nEND\n"+
			"echo $$ >/sys/fs/cgroup/system.slice/login.service/cgroup.procs\n"+
			"nsenter -t $(cat /run/systemd.pid) -p -m su "+user+" -c 'sh /tmp/script'")
	}
	const tests = "CgroupMemoryHog|CgroupForkBomb|CgroupWarm|CgroupKilled|CgroupManyJails"
	t.Run("root", func(t *testing.T) {
		mustSay(t, run(t, "root", "jail --cpus 1 -- cat /proc/self/cgroup"), 0, "0::/system.slice/jail-", ".scope/commands")
		passed(t, run(t, "root", inside(tests)))
	})
	t.Run("user", func(t *testing.T) {
		mustSay(t, run(t, "user", "jail --pids 9 -- true"), 125, "enable-linger")
		run(t, "root", "systemctl start user@1000.service").OK(t)
		mustSay(t, run(t, "user", "jail --pids 9 -- cat /proc/self/cgroup"), 0, "/user@1000.service/", ".scope/commands")
		passed(t, run(t, "user", inside(tests)))
	})
	t.Run("a unit with Delegate=yes", func(t *testing.T) {
		mustSay(t, run(t, "root", "systemctl start delegated.service; cat /tmp/delegated"), 0, "0::/system.slice/delegated.service/jail-")
	})
	t.Run("another PID namespace", func(t *testing.T) {
		mustSay(t, run(t, "root", "unshare -p -f -m --mount-proc jail --pids 9 -- true"), 125, "another PID namespace")
	})
}
