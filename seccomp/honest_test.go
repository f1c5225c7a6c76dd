//go:build linux && (amd64 || arm64)

package seccomp

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The C library starts threads and processes with clone3 where it can, and must
// fall back to clone.
func TestCProgramsWork(t *testing.T) {
	program := filepath.Join(t.TempDir(), "spawn")
	output(t, Default.Program(), exec.Command(need(t, "cc"), "-pthread", "-o", program, "testdata/spawn.c"))

	check := func(t *testing.T, cmd *exec.Cmd) {
		if got := output(t, Default.Program(), cmd); !strings.Contains(got, "thread\nprocess\n") {
			t.Errorf("got %q", got)
		}
	}
	t.Run("alone", func(t *testing.T) { check(t, exec.Command(program)) })
	t.Run("traced", func(t *testing.T) {
		check(t, exec.Command(need(t, "strace"), "-f", "-o", "/dev/null", program))
	})
}
