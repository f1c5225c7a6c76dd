//go:build linux && heavy

// Package hosts tests jail on other kernels, and on hosts that lack something.
// Each test has a guest of its own, so it may change any setting.
package hosts

import (
	"maps"
	"strings"
	"testing"

	"github.com/jail/jail/internal/guest"
	"github.com/jail/jail/test/hosts/verdict"
)

// boot starts a guest with jail, and returns it with its ordinary user.
func boot(t *testing.T, c guest.Config) (*guest.Guest, verdict.Host) {
	t.Helper()
	files := map[string]string{"jail": guest.Build(t, c.Kernel.Arch, "cmd/jail")}
	maps.Copy(files, c.Files)
	c.Files = files
	g := guest.Boot(t, c)
	return g, g.User
}

// paste runs the commands of a fix as printed. Root needs no real sudo.
func paste(t *testing.T, root verdict.Host, p verdict.Problem) {
	t.Helper()
	root(t, `set -e; sudo() { "$@"; }`+"\n"+p.Pasted(t)).OK(t)
}

// sysctl changes a setting for the rest of the test.
func sysctl(t *testing.T, g *guest.Guest, name, value string) {
	t.Helper()
	old := strings.TrimSpace(g.Root(t, "sysctl -n "+name).OK(t))
	g.Root(t, "sysctl -w "+name+"="+value).OK(t)
	t.Cleanup(func() { g.Root(t, "sysctl -w "+name+"="+old).OK(t) })
}

// through returns a host whose scripts are run by a command that ends in
// something like "sh -c".
func through(h verdict.Host, command string) verdict.Host {
	return func(t testing.TB, script string) guest.Result {
		t.Helper()
		return h(t, command+" "+quote(script))
	}
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func mustSay(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}
