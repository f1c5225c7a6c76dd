//go:build linux

// Package warm_test tests jails that stay open, from the shell and the library.
package warm_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

var must = jailtest.Must

// name is that of a test's jail, unless it has several.
const name = "dev"

// start starts a jail that is stopped when the test ends.
func start(t *testing.T, w *jailtest.World, name string, flags ...string) jailtest.Result {
	t.Helper()
	stopLater(t, w, name)
	r := w.Jail(append([]string{"start", name}, flags...)...)
	r.OK(t)
	return r
}

func stopLater(t *testing.T, w *jailtest.World, name string) {
	like := w.JailCommand("stop", name)
	t.Cleanup(func() {
		// The world's own commands cannot run once the test has ended.
		stop := &exec.Cmd{Path: like.Path, Args: like.Args, Env: like.Env, SysProcAttr: like.SysProcAttr}
		if r := jailtest.Run(t, stop); r.Status != 0 && !strings.Contains(r.Stderr, "no jail of that name") {
			t.Error(r)
		}
	})
}

// shell returns the `jail exec` of a script.
func shell(w *jailtest.World, script string, args ...string) *exec.Cmd {
	return w.JailCommand(slices.Concat([]string{"exec", name, "--", "sh", "-c", script, "sh"}, args)...)
}

// script returns an unconfined shell command, in which $0 is jail.
func script(t *testing.T, w *jailtest.World, text string) *exec.Cmd {
	jailtest.Need(t, "bash")
	return w.Command("bash", "-c", text, jailtest.Binary(t))
}

// want checks a status, all of stdout, and parts of stderr, which is otherwise empty.
func want(t *testing.T, r jailtest.Result, status int, stdout string, stderr ...string) {
	t.Helper()
	lacks := func(part string) bool { return !strings.Contains(r.Stderr, part) }
	if r.Status != status || r.Stdout != stdout || slices.ContainsFunc(stderr, lacks) || len(stderr) == 0 && r.Stderr != "" {
		t.Errorf("want status %d, stdout %q and stderr with %q, got %v", status, stdout, stderr, r)
	}
}

// A tether is a pipe that shows whether the processes which write to it live.
type tether struct {
	*bufio.Reader
	w *os.File
}

func newTether(t *testing.T) tether {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	must(t, r.SetReadDeadline(time.Now().Add(jailtest.Patience)))
	return tether{bufio.NewReader(r), w}
}

// ready waits for that word, once a command has been started on the pipe.
func (p tether) ready(t *testing.T) {
	t.Helper()
	_ = p.w.Close() // it may have been already
	if line, err := p.ReadString('\n'); line != "ready\n" {
		t.Fatalf("read %q, %v", line, err)
	}
}

// rest returns what else was written, once every writer is gone.
func (p tether) rest(t *testing.T) string {
	t.Helper()
	text, err := io.ReadAll(p)
	must(t, err)
	return string(text)
}

// startReady starts a command, and returns once it has printed "ready".
func startReady(t *testing.T, cmd *exec.Cmd) tether {
	t.Helper()
	out := newTether(t)
	cmd.Stdout = out.w
	must(t, cmd.Start())
	out.ready(t)
	return out
}

func sockets(w *jailtest.World) string { return w.Home + "/.local/state/jail/warm" }

// dial connects to the jail's socket, as whoever runs the test.
func dial(t *testing.T, w *jailtest.World) *os.File {
	t.Helper()
	dir, err := os.Open(sockets(w))
	must(t, err)
	defer dir.Close()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	conn := os.NewFile(uintptr(fd), "socket")
	t.Cleanup(func() { conn.Close() })
	must(t, unix.Connect(fd, &unix.SockaddrUnix{Name: "/proc/self/fd/" + strconv.Itoa(int(dir.Fd())) + "/" + name + ".sock"}))
	return conn
}

// holder returns the pid of the process that holds the jail.
func holder(t *testing.T, w *jailtest.World) int {
	t.Helper()
	conn := dial(t, w)
	defer conn.Close()
	peer, err := unix.GetsockoptUcred(int(conn.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	must(t, err)
	return int(peer.Pid)
}

// checkout makes the project a repository with one commit.
func checkout(t *testing.T, w *jailtest.World) {
	t.Helper()
	jailtest.Need(t, "git")
	w.Write(w.Home+"/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	w.Write("file", "old\n")
	w.Run("sh", "-c", "git init -q && git add . && git commit -qm first").OK(t)
}
