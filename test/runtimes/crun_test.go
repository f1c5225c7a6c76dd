//go:build linux && heavy

package runtimes

import (
	"flag"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/jail/jail/internal/guest"
	"github.com/jail/jail/internal/guest/debian"
	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/test/hosts/verdict"
)

// bootWithCrun starts a guest, since crun refuses a machine that has both
// versions of cgroups.
func bootWithCrun(t *testing.T, files map[string]string) *guest.Guest {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		jailtest.Lack(t, "amd64", "the guest's programs and Docker's seccomp profile are for it")
	}
	dir := debian.Fetch(t, debian.Request{
		Suite: "bookworm", Arch: "amd64", Files: []string{"crun", "*.so.*"},
		Packages: []string{
			"crun", "libc6", "libcap2", "libgcrypt20", "libgpg-error0", "liblz4-1", "liblzma5",
			"libseccomp2", "libsystemd0", "libyajl2", "libzstd1",
		},
	})
	files["jail"], files["crun"] = guest.Build(t, "amd64", "cmd/jail"), dir+"/crun"
	files["/lib64/ld-linux-x86-64.so.2"] = dir + "/ld-linux-x86-64.so.2"
	libraries, err := filepath.Glob(dir + "/lib*.so.*")
	jailtest.Must(t, err)
	soname := regexp.MustCompile(`^.*\.so\.\d+`)
	for _, library := range libraries {
		files["/lib/"+soname.FindString(filepath.Base(library))] = library
	}
	return guest.Boot(t, guest.Config{Kernel: guest.Linux612, Files: files, Disk: true})
}

func expectIn(t *testing.T, r guest.Result, status int, stdout string) {
	t.Helper()
	if r.Status != status || r.Stdout != stdout {
		t.Errorf("got status %d and %q, want %d and %q\n%s", r.Status, r.Stdout, status, stdout, r.Stderr)
	}
}

// rules tries what a project's rules forbid, and prints what it could do.
const rules = `'echo made >file; cat file .env; grep -c "^CapBnd:.0*$" /proc/self/status
	touch ../beside && echo beside; echo >.git/config && echo config; mv .git moved && echo moved; unshare -U true && echo unshared; exit 3'`

const project = verdict.InProject + "echo secret >.env; mkdir -p .git/hooks .git/objects .git/refs; echo 'ref: refs/heads/a' >.git/HEAD; touch .git/config\n"

func TestCrun(t *testing.T) {
	t.Parallel()
	g := bootWithCrun(t, map[string]string{})
	for name, host := range map[string]verdict.Host{"user": g.User, "root": g.Root} {
		t.Run("runtime/"+name, func(t *testing.T) {
			expectIn(t, host(t, project+"jail --rw . --runtime crun -- sh -c "+rules), 3, "made\n1\n")
		})
		t.Run("printed/"+name, func(t *testing.T) {
			expectIn(t, host(t, project+"mkdir -p ../bundle/rootfs; jail policy --oci --rw . -- sh -c "+rules+` >../bundle/config.json
				set -o pipefail; cd ../bundle; crun --root "$PWD/state" --cgroup-manager=disabled run test </dev/null | cat`), 3, "made\n1\n")
		})
	}
	t.Run("statuses", func(t *testing.T) {
		expectIn(t, g.User(t, `for c in nothing /etc/passwd; do jail --runtime crun -- $c; echo $?; done
			echo in | jail --runtime crun -- sh -c 'cat; kill $$'; echo $?`), 0, "127\n126\nin\n143\n")
	})
	t.Run("memory", func(t *testing.T) {
		expectIn(t, g.Root(t, `jail --runtime crun --memory 64M -- tail /dev/zero 2>&1 | grep -c 'memory 64M'`), 0, "1\n")
	})
	t.Run("examples", func(t *testing.T) { testExamples(t, g) })
}

var everyGuarantee = flag.Bool("every-guarantee", false, "run every guarantee test that applies through crun, not a few of each")

// An emulator takes seconds for each container, so by default these are a few of
// each guarantee's tests. All that apply run through runc. The guest has no git.
func TestGuaranteesThroughCrun(t *testing.T) {
	t.Parallel()
	g := bootWithCrun(t, map[string]string{
		"guarantees": guest.BuildTest(t, "amd64", "test/guarantees"),
		"try32":      guest.Build(t, "386", "internal/jailtest/try/standalone"),
	})
	chosen := strings.Join([]string{
		"WritesInside", "WritesNoOther", "WritesToPrivate", "SecretsEnvFiles", "SecretsOnlyStandard", "SecretsInTheEnvironment",
		"NetworkHostPorts", "NetworkSocketFilesOutside", "ProcessesOnlyTheJails", "ProcessesSharedMemory",
		"PrivilegeNoCapability", "PrivilegeOnlyHarmless", "LifetimeJailIsKilledWhile",
	}, "|")
	if *everyGuarantee {
		chosen = "."
	}
	r := g.User(t, `export CI=true JAIL_TEST_BINARY=/usr/local/bin/jail JAIL_TEST_FLAGS='--runtime crun'
		export JAIL_TEST_LACKS=git JAIL_TEST_TRY32=/usr/local/bin/try32
		guarantees -test.v -test.timeout 14m -rapid.checks 5 -test.run '`+chosen+`' -test.skip '`+notThroughARuntime+`' >log 2>&1
		status=$?; grep -v -e '^=== ' -e '  --- PASS' log; exit $status`)
	if t.Log(r.Stdout, r.Stderr); r.Status != 0 || !strings.Contains(r.Stdout, "--- PASS") {
		t.Errorf("the tests ended with status %d", r.Status)
	}
}
