//go:build linux && heavy

package containers

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/jail/jail/internal/guest"
	"github.com/jail/jail/internal/guest/debian"
	"github.com/jail/jail/internal/jailtest"
)

// An ociRuntime runs containers that all have the same root.
type ociRuntime struct {
	rootfs string
	run    func(t testing.TB, config string) guest.Result
}

// makeRootfs is a script that fills the current folder, given busybox and jail.
const makeRootfs = `
chmod 755 .
mkdir -p bin etc home/user tmp usr/local/bin
chmod 1777 tmp home/user
cp "$1" bin; cp "$2" usr/local/bin
for applet in $(bin/busybox --list); do [ -e "bin/$applet" ] || bin/busybox ln -s busybox "bin/$applet"; done
touch .dockerenv`

// crun runs in a guest. There it has root, and cgroup v2 alone: it does not
// support a machine that has both versions.
func crun(t *testing.T) ociRuntime {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		jailtest.Lack(t, "amd64", "Docker's seccomp profile is evaluated here, for a guest of the same architecture")
	}
	dir := debian.Fetch(t, debian.Request{
		Suite: "bookworm", Arch: "amd64", Files: []string{"crun", "*.so.*"},
		Packages: []string{
			"crun", "libc6", "libcap2", "libgcrypt20", "libgpg-error0", "liblz4-1", "liblzma5",
			"libseccomp2", "libsystemd0", "libyajl2", "libzstd1",
		},
	})
	files := map[string]string{
		"jail":                        guest.Build(t, "amd64", "cmd/jail"),
		"crun":                        dir + "/crun",
		"/lib64/ld-linux-x86-64.so.2": dir + "/ld-linux-x86-64.so.2",
	}
	libraries, err := filepath.Glob(dir + "/lib*.so.*")
	jailtest.Must(t, err)
	soname := regexp.MustCompile(`^.*\.so\.\d+`)
	for _, library := range libraries {
		files["/lib/"+soname.FindString(filepath.Base(library))] = library
	}
	g := guest.Boot(t, guest.Config{Kernel: guest.Linux612, Files: files})
	g.Root(t, "set -e /bin/busybox /usr/local/bin/jail; mkdir /srv/rootfs; cd /srv/rootfs"+makeRootfs).OK(t)
	return ociRuntime{"/srv/rootfs", func(t testing.TB, config string) guest.Result {
		t.Helper()
		// The console is slow, and most of a configuration is a list of names.
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		_, err := zip.Write([]byte(config))
		jailtest.Must(t, errors.Join(err, zip.Close()))
		// Output goes through pipes, as an engine connects a container.
		return g.Root(t, "echo "+base64.StdEncoding.EncodeToString(packed.Bytes())+` | base64 -d | gunzip >config.json
			set -o pipefail
			{ crun --cgroup-manager=disabled run test 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat`)
	}}
}

// runsc runs on this machine, and leaves its cgroups and network alone.
func runsc(t *testing.T) ociRuntime {
	t.Helper()
	jailtest.Need(t, "runsc")
	if os.Getuid() != 0 {
		jailtest.Lack(t, "root", "runsc needs it")
	}
	busybox := debian.Fetch(t, debian.Request{
		Suite: "bookworm", Arch: runtime.GOARCH, Packages: []string{"busybox-static"}, Files: []string{"busybox"},
	})
	cmd := exec.Command("sh", "-ec", makeRootfs, "sh", busybox+"/busybox", guest.Build(t, runtime.GOARCH, "cmd/jail"))
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return ociRuntime{cmd.Dir, func(t testing.TB, config string) guest.Result {
		t.Helper()
		bundle := t.TempDir()
		jailtest.Must(t, os.WriteFile(filepath.Join(bundle, "config.json"), []byte(config), 0o600))
		// The name is also that of an abstract socket, so it must be unique.
		name := filepath.Base(filepath.Dir(bundle))
		cmd := exec.Command("runsc", "--ignore-cgroups", "--network=none", "--root", bundle+"/state", "run", "--bundle", bundle, name)
		var stdout, stderr strings.Builder
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
			jailtest.Must(t, err)
		}
		return guest.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
	}}
}
