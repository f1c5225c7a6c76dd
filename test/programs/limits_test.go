//go:build linux && heavy

package programs

import (
	"os"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// The tests here keep the known limits in the docs true.

func TestChromiumCannotNestItsSandbox(t *testing.T) {
	w := newUser(t, "chromium")
	wantFailure(t, w.Jail("--rw", ".", "--", "chromium", "--headless", "--dump-dom", "about:blank"), "sandbox")
}

func TestContainersCannotNest(t *testing.T) {
	w := newUser(t, "unshare")
	w.Run("unshare", "--user", "true").OK(t)
	wantFailure(t, w.Jail("--rw", ".", "--", "unshare", "--user", "true"), "Operation not permitted")
}

func TestSetuidDoesNothing(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can make a program that runs as another user")
	}
	w := newUser(t)
	runAsCaller(t, w.Project, "install", "-m", "4755", "/usr/bin/id", "id")
	if w.Run("./id", "-u").OK(t) != "0\n" {
		jailtest.Lack(t, "setuid", "the scratch folder's mount ignores it")
	}
	if got, want := w.Jail("--rw", ".", "--", "./id", "-u").OK(t), w.Run("id", "-u").OK(t); got != want {
		t.Errorf("uid = %q, want %q", got, want)
	}
}

func TestHardLinksStayWithinAGrant(t *testing.T) {
	w := newUser(t)
	w.Write("a/file", "")
	w.Mkdir("b")
	w.Run("ln", "a/file", "b/control").OK(t)
	wantFailure(t, w.Jail("--rw", "a", "--rw", "b", "--", "ln", "file", "../b/link"), "Invalid cross-device link")
	wantOutput(t, w.Jail("--rw", ".", "--", "ln", "a/file", "b/link"))
	wantOutput(t, w.Jail("--rw", "a", "--rw", "b", "--", "mv", "file", "../b/moved"))
}

func Test32BitProgramsCannotMakeSockets(t *testing.T) {
	w := newUser(t, "gcc")
	copyProject(t, w, "sockets")
	build32(t, w) // which also runs it unconfined
	wantFailure(t, w.Jail("--rw", ".", "--", "./app32"), "socketpair: Operation not permitted")
	build(t, w)
	wantOutput(t, w.Jail("--rw", ".", "--", "./app"))
}

func wantFailure(t *testing.T, r jailtest.Result, message string) {
	t.Helper()
	if r.Status == 0 || r.Status == 125 || !strings.Contains(r.Stderr, message) {
		t.Errorf("want the command to fail with %q: %v", message, r)
	}
}
