//go:build linux

// Package programs tests that real programs work in jail as they do outside, for
// an ordinary user who gives no flag but --rw.
package programs

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

// newUser returns the world of an ordinary user who has an account, as
// PostgreSQL demands, and can run these programs.
func newUser(t *testing.T, programs ...string) *jailtest.World {
	t.Helper()
	w := jailtest.New(t)
	if os.Getuid() == 0 {
		nobody, err := user.Lookup("nobody")
		jailtest.Must(t, err)
		w.UID, err = strconv.Atoi(nobody.Uid)
		jailtest.Must(t, err)
		w.GID, err = strconv.Atoi(nobody.Gid)
		jailtest.Must(t, err)
		w.Own(w.Root)
	}
	// Debian keeps PostgreSQL's server programs off PATH.
	postgres, err := filepath.Glob("/usr/lib/postgresql/*/bin")
	jailtest.Must(t, err)
	setPath(w, append(filepath.SplitList(os.Getenv("PATH")), postgres...)...)
	w.Env = append(w.Env, "npm_config_update_notifier=false")

	for _, program := range programs {
		if w.Run("sh", "-c", `command -v "$0"`, program).Status != 0 {
			jailtest.Lack(t, program, "it is not on an ordinary user's PATH")
		}
	}
	return w
}

func setPath(w *jailtest.World, folders ...string) {
	w.Env = append(w.Env, "PATH="+strings.Join(folders, ":"))
}

// runAsCaller runs a command in dir with the settings of whoever runs the tests,
// who may need them to reach a registry.
func runAsCaller(t *testing.T, dir string, argv ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	jailtest.Run(t, cmd).OK(t)
}

// wantOutput fails the test unless the command succeeded and printed each text.
func wantOutput(t *testing.T, r jailtest.Result, texts ...string) {
	t.Helper()
	r.OK(t)
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			t.Errorf("output lacks %q: %v", text, r)
		}
	}
	for line := range strings.Lines(r.Stderr) {
		if strings.HasPrefix(line, "jail:") {
			t.Errorf("jail spoke during a clean run: %v", r)
		}
	}
}
