//go:build linux && heavy

// Package load_test runs jails by the hundred and commands by the thousand. With
// -short, as under the race detector, it runs a tenth as many.
package load_test

import (
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

var must = jailtest.Must

func scaled(n int) int {
	if testing.Short() {
		return n / 10
	}
	return n
}

// checkout returns a world whose project is a repository with one commit.
func checkout(t *testing.T) *jailtest.World {
	t.Helper()
	jailtest.Need(t, "git")
	w := jailtest.New(t)
	w.Write(w.Home+"/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	w.Write("file", "text\n")
	w.Run("sh", "-c", "git init -q && git add . && git commit -qm first").OK(t)
	return w
}
