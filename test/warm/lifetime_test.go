//go:build linux

package warm_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
	"golang.org/x/sys/unix"
)

// daemon leaves both its parent and its session, and keeps stdout open.
const daemon = `(setsid sh -c 'echo ready; exec sleep 3600' &)`

func TestStartExecStop(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		want(t, start(t, w, name, "--rw", "."), 0, "")
		want(t, jailtest.Run(t, shell(w, "echo scratch >/tmp/a; echo kept >a")), 0, "")
		want(t, jailtest.Run(t, shell(w, "cat /tmp/a a")), 0, "scratch\nkept\n")
		want(t, jailtest.Run(t, shell(w, `test -e "$1" || echo absent`, w.Outside)), 0, "absent\n")

		running := shell(w, daemon+"; sleep 3600")
		out := startReady(t, running)
		want(t, w.Jail("stop", name), 0, "")
		if status := jailtest.Wait(t, running); status != 137 {
			t.Errorf("a command that was running ended with %d", status)
		}
		out.rest(t)
		want(t, w.Jail("exec", name, "--", "true"), 125, "", "no jail of that name is running", "jail start dev")
		if left, err := os.ReadDir(sockets(w)); len(left) > 0 || err != nil {
			t.Errorf("left %v, %v", left, err)
		}

		start(t, w, name)
		want(t, jailtest.Run(t, shell(w, "test -e /tmp/a || echo fresh")), 0, "fresh\n")
	})
}

func TestStartFailsAsALaunchDoes(t *testing.T) {
	w := jailtest.New(t)
	for _, flags := range [][]string{{"--rw", "missing\xff"}, {"--chdir", w.Outside}, {"--timeout", "0"}} {
		launch := w.Jail(append(flags, "--", "true")...)
		if r := w.Jail(append([]string{"start", name}, flags...)...); r.Status != 125 || r.Stderr != launch.Stderr {
			t.Errorf("got %v\nbut a launch gives %v", r, launch)
		}
	}
	start(t, w, name)
}

func TestHolderKeepsNoStreamOfTheCallers(t *testing.T) {
	w := jailtest.New(t)
	stopLater(t, w, name)
	pipe := newTether(t)
	cmd := w.JailCommand("start", name)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = pipe.w, pipe.w, pipe.w, []*os.File{pipe.w, nil, pipe.w}
	jailtest.Run(t, cmd).OK(t)
	must(t, pipe.w.Close())
	if said := pipe.rest(t); said != "" {
		t.Errorf("printed %q", said)
	}
	pid := holder(t, w)
	if session, err := unix.Getsid(pid); session != pid {
		t.Errorf("the holder %d is in session %d, %v", pid, session, err)
	}
}

func TestNames(t *testing.T) {
	w := jailtest.New(t)
	for _, bad := range []string{"", ".", "..", "../x", "a/b", "a b", "\xff", "a\x1b[2J", strings.Repeat("n", 65)} {
		for _, args := range [][]string{{"start", bad}, {"stop", bad}, {"allow", bad, "a.test"}, {"exec", bad, "--", "true"}} {
			r := w.Jail(args...)
			if want(t, r, 125, "", "not a valid name", "hint: "); strings.Contains(r.Stderr, "\x1b") {
				t.Errorf("printed an escape: %v", r)
			}
		}
	}
	if w.Exists(sockets(w)) {
		t.Error("a bad name made the folder")
	}
	start(t, w, "backend")
	want(t, w.Jail("start", "backend"), 125, "", "a jail of that name is running", "hint: jail stop backend")
	want(t, w.Jail("stop", "backedn"), 125, "", "did you mean backend?")
	want(t, w.Jail("exec", "backend", "--rw", ".", "--", "true"), 125, "", "unknown flag --rw")
	want(t, w.Jail("exec", "backend", "--", "true"), 0, "")
}

func TestOneOfManyStartsGetsTheName(t *testing.T) {
	w := jailtest.New(t)
	stopLater(t, w, name)
	starts := make([]*exec.Cmd, 8)
	for i := range starts {
		starts[i] = w.JailCommand("start", name)
		must(t, starts[i].Start())
	}
	statuses := map[int]int{}
	for _, cmd := range starts {
		statuses[jailtest.Wait(t, cmd)]++
	}
	if statuses[0] != 1 || statuses[125] != len(starts)-1 {
		t.Errorf("counted the statuses %v", statuses)
	}
	want(t, w.Jail("exec", name, "--", "true"), 0, "")
}

func TestPathsLongerThanASocketAddress(t *testing.T) {
	w := jailtest.New(t)
	w.Env = append(w.Env, "XDG_STATE_HOME="+w.Mkdir(w.Home+"/"+strings.Repeat("s", 200)))
	long := strings.Repeat("n", 64)
	start(t, w, long)
	want(t, w.Jail("exec", long, "--", "echo", "reached"), 0, "reached\n")
}

func TestDeathOfTheHolderEndsEverything(t *testing.T) {
	for _, sig := range []unix.Signal{unix.SIGKILL, unix.SIGTERM} {
		t.Run(unix.SignalName(sig), func(t *testing.T) {
			w := jailtest.New(t)
			start(t, w, name)
			running := shell(w, daemon+"; sleep 3600")
			out := startReady(t, running)
			must(t, unix.Kill(holder(t, w), sig))
			if status := jailtest.Wait(t, running); status != map[unix.Signal]int{unix.SIGKILL: 125, unix.SIGTERM: 137}[sig] {
				t.Errorf("the command ended with %d", status)
			}
			out.rest(t)
			jailtest.Eventually(t, "the name to be free", func() bool {
				return strings.Contains(w.Jail("exec", name, "--", "true").Stderr, "no jail of that name")
			})
			if w.Exists(sockets(w) + "/dev.sock") {
				t.Error("the socket is still there")
			}
		})
	}
}

func TestStartReplacesAStaleSocket(t *testing.T) {
	w := jailtest.New(t)
	must(t, unix.Mknod(w.Mkdir(sockets(w))+"/dev.sock", unix.S_IFSOCK|0o700, 0))
	w.Own(sockets(w))
	start(t, w, name)
	want(t, w.Jail("exec", name, "--", "true"), 0, "")
}

func TestAJailWhoseFirstProcessWasKilled(t *testing.T) {
	w := jailtest.New(t)
	start(t, w, name)
	lists, err := filepath.Glob("/proc/" + strconv.Itoa(holder(t, w)) + "/task/*/children")
	must(t, err)
	var children string
	for _, list := range lists {
		children += w.Read(list)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(children))
	must(t, err)
	must(t, unix.Kill(pid, unix.SIGKILL))
	jailtest.Eventually(t, "exec to say so", func() bool {
		return strings.Contains(w.Jail("exec", name, "--", "true").Stderr, "it has ended\nhint: jail stop dev")
	})
	want(t, w.Jail("stop", name), 0, "")
}

func list(t *testing.T, w *jailtest.World) []sandbox.Work {
	t.Helper()
	var listing struct{ Items []sandbox.Work }
	must(t, json.Unmarshal([]byte(w.Jail("list", "--json").OK(t)), &listing))
	return listing.Items
}

func TestList(t *testing.T) {
	w := jailtest.New(t)
	start(t, w, name, "--rw", ".")
	stale := sockets(w) + "/stale.sock"
	must(t, unix.Mknod(stale, unix.S_IFSOCK|0o700, 0))
	w.Own(stale)
	rows := list(t, w)
	if len(rows) != 1 || rows[0].Name != name || rows[0].Kind != "jail" || rows[0].State != "running" || rows[0].Target != w.Project || rows[0].Created.IsZero() {
		t.Errorf("listed %+v", rows)
	}
	if w.Exists(stale) {
		t.Error("the stale socket is still there")
	}
	w.Jail("stop", name).OK(t)
	want(t, w.Jail("list"), 0, "")
}

func TestGivingUpOnAStartThatWaits(t *testing.T) {
	w := jailtest.New(t)
	start(t, w, "first", "--max-parallel", "1")
	stopLater(t, w, name)
	said := newTether(t)
	waiting := w.JailCommand("start", name, "--max-parallel", "1")
	waiting.Stderr = said.w
	must(t, waiting.Start())
	if line, err := said.ReadString('\n'); !strings.Contains(line, "waiting for a free slot") {
		t.Fatalf("read %q, %v", line, err)
	}
	must(t, waiting.Process.Kill())
	jailtest.Wait(t, waiting)
	jailtest.Eventually(t, "the holder to give up", func() bool { return !w.Exists(sockets(w) + "/dev.sock") })
}
