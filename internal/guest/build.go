//go:build linux

package guest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const module = "github.com/jail/jail/"

// Build compiles a static program from a package of this module, such as
// "cmd/jail", and returns its path, which lasts as long as t.
func Build(t testing.TB, arch, pkg string) string {
	t.Helper()
	return compile(t, arch, pkg, "build")
}

// BuildTest is [Build] for a package's test binary.
func BuildTest(t testing.TB, arch, pkg string) string {
	t.Helper()
	return compile(t, arch, pkg, "test", "-c", "-vet=off")
}

func compile(t testing.TB, arch, pkg string, verb ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), filepath.Base(pkg))
	// Without symbols there is a third less to copy into a guest.
	cmd := exec.Command("go", append(verb, "-tags=heavy", "-buildvcs=false", "-ldflags=-s", "-o", program, module+pkg)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s for %s: %v\n%s", pkg, arch, err, out)
	}
	return program
}
