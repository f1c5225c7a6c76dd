//go:build linux && heavy

// Package release tests jail as its users get it: as a Debian package, as a
// tarball, from source and as a library. It installs nothing on the machine.
package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

const (
	module  = "github.com/jail/jail"
	version = "1.2.3-rc.1"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

// A release is a tagged copy of the checkout, and what `make dist` made of it.
type release struct{ url, dist string }

func (r release) deb(arch string) string { return r.dist + "/jail_" + version + "_" + arch + ".deb" }

func (r release) tarball(arch string) string { return r.dist + "/" + topFolder(arch) + ".tar.gz" }

func topFolder(arch string) string { return "jail-" + version + "-linux-" + arch }

func TestRelease(t *testing.T) {
	jailtest.Need(t, "git", "go", "make", "gcc", "dpkg", "dpkg-deb")
	r := release{url: "file://" + snapshot(t)}
	source := r.clone(t)
	run(t, source, "make", "dist")
	r.dist = source + "/dist"

	t.Run("artefacts", r.testArtefacts)
	t.Run("reproducible", r.testReproducible)
	t.Run("main job", r.testMainJob)
	t.Run("library", r.testLibrary)
	t.Run("AppArmor", r.testAppArmor)
	t.Run("manual", r.testManual)
	t.Run("completion", r.testCompletion)
}

// snapshot returns a repository of the checkout as it is now, committed or not.
func snapshot(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	run(t, "../..", "sh", "-c", `tar --exclude=./.git --exclude=./bin --exclude=./dist -cf - . | tar -C "$0" -xf -`, dir)
	run(t, dir, "git", "init", "-q")
	commit(t, dir)
	run(t, dir, "git", "tag", "v"+version)
	return dir
}

// commit commits everything, and returns the commit's id.
func commit(t *testing.T, dir string) string {
	t.Helper()
	run(t, dir, "git", "add", "-A")
	run(t, dir, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Change")
	return strings.TrimSpace(run(t, dir, "git", "rev-parse", "HEAD"))
}

func (r release) clone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	run(t, dir, "git", "clone", "-q", r.url, ".")
	return dir
}

// try runs a command as whoever runs the tests, with their caches and registries.
func try(t *testing.T, dir string, argv ...string) jailtest.Result {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(append(cmd.Environ(), "GIT_CONFIG_GLOBAL=/dev/null"), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"MAKEFLAGS", "ARCHES", "VERSION", "SOURCE_DATE_EPOCH"}, name)
	})
	// Not jailtest.Run, whose patience a cold build on a busy machine outlasts.
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return jailtest.Result{Args: argv, Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	return try(t, dir, argv...).OK(t)
}

// dpkg runs it with root as the system. The package's scripts get DPKG_ROOT.
func dpkg(t *testing.T, root string, args ...string) {
	t.Helper()
	jailtest.Must(t, os.MkdirAll(root+"/var/lib/dpkg", 0o755))
	run(t, root, append([]string{
		"env", "PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin",
		"dpkg", "--root", root, "--log", "/dev/null", "--force-not-root", "--force-script-chrootless",
	}, args...)...)
}

// install installs the package in a scratch root, and returns its /usr.
func (r release) install(t *testing.T, w *jailtest.World) string {
	t.Helper()
	root := w.Mkdir(w.Root + "/system")
	dpkg(t, root, "--install", r.deb(runtime.GOARCH))
	return root + "/usr"
}

func write(t *testing.T, path, content string) {
	t.Helper()
	jailtest.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	jailtest.Must(t, os.WriteFile(path, []byte(content), 0o755))
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in:\n%s", part, got)
		}
	}
}
