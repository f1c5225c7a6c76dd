//go:build linux

package everyday

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

func TestStatus(t *testing.T) {
	w := newWorld(t)
	w.Write("plain", "true\n")
	w.Mkdir("folder")
	w.Write("bin/shadowed", "")
	w.setenv("PATH", w.Path("bin")+":"+systemPath)
	w.control(`echo 'exit 7' >no-shebang; echo '#!/no/such/interpreter' >orphaned; chmod +x no-shebang orphaned`)
	for _, c := range []struct {
		want int
		argv []string
	}{
		{42, []string{"sh", "-c", "exit 42"}},
		{255, []string{"sh", "-c", "exit 255"}},
		{143, []string{"sh", "-c", "kill -TERM $$"}},
		{137, []string{"sh", "-c", "kill -KILL $$"}},
		{0, []string{"sh", "-c", `trap "exit 0" INT; kill -INT $$; exit 1`}},
		{7, []string{"./no-shebang"}},
		{127, []string{"no-such-command"}},
		{127, []string{"./no-such-file"}},
		{127, []string{"./orphaned"}},
		{126, []string{"./plain"}},
		{126, []string{"./folder"}},
		{126, []string{"shadowed"}},
	} {
		// The status is the one that a shell sees.
		shell := []string{"sh", "-c", `"$@"; exit $?`, "sh"}
		w.says(w.Run(slices.Concat(shell, []string{"env"}, c.argv)...), c.want)
		w.says(w.Run(slices.Concat(shell, w.jailed(nil, c.argv...))...), c.want)
	}
}

func TestTrappedInterrupt(t *testing.T) {
	w := newWorld(t)
	argv := []string{"sh", "-c", `trap "exit 0" INT; echo ready; read -r _; exit 1`}
	for _, argv := range [][]string{argv, w.jailed(nil, argv...)} {
		cmd := w.Command(argv...)
		w.start(cmd)
		jailtest.Must(t, cmd.Process.Signal(unix.SIGINT))
		w.finish(cmd)
	}
}

func TestArguments(t *testing.T) {
	w := newWorld(t)
	args := []string{"two words", "", "*", `"'\`, "a\nb", "\xff\xfe", "--rw", "--", "--help", "$HOME", "~", "a=b", strings.Repeat("x", 100_000), strings.Repeat("y", 100_000), strings.Repeat("z", 100_000)}
	argv := append([]string{"printf", `%s\0`}, args...)
	want := strings.Join(args, "\x00") + "\x00"
	w.prints(w.Run(argv...), want)
	w.prints(w.Run(w.jailed(nil, argv...)...), want)

	w.setenv("ODD", "a b\n\xff=")
	w.alike(`printf %s "$ODD"`, "a b\n\xff=", "--env", "ODD")
	w.alike(`tr '\0' '\n' </proc/$$/cmdline | sed 1q | sed 's,.*/,,'`, "sh\n")
}

func TestOddGrantNames(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a b,c:d", "new\nline", "\xff", `back\slash`, "[x]*{a,b}", "-dash", "a=b"} {
		dir := w.Mkdir(w.Outside + "/" + name)
		w.Write(dir+"/.env", "made-up")
		w.Write(dir+"/kept/file", "text")
		w.prints(w.Jail("--rw", dir, "--ro", dir+"/kept", "--", "sh", "-c", `pwd; cat .env kept/file; touch made; ! touch kept/file 2>/dev/null`), dir+"\ntext")
		if !w.Exists(dir + "/made") {
			t.Errorf("nothing was written in %q", dir)
		}
	}
}

func TestDetachedChildrenDoNotHoldPipeline(t *testing.T) {
	w := newWorld(t, "flock", "setsid")
	// Each leftover holds stdout and a lock, and waits on a pipe that only the test can end.
	w.control("mkfifo gate; touch lock")
	leave := w.Script("leave", `exec 3<lock 4<gate; flock 3
setsid cat <&4 &
for i in $(seq 50); do (cat <&4 &); done`)
	gate, err := unix.Open(w.Path("gate"), unix.O_RDWR|unix.O_CLOEXEC, 0)
	jailtest.Must(t, err)
	defer func() { jailtest.Must(t, unix.Close(gate)) }()
	survivors := func() bool { return w.Run("flock", "-n", "lock", "true").Status != 0 }

	w.prints(w.Run(append([]string{"sh", "-c", `"$@" | cat`, "sh"}, w.jailed(nil, leave)...)...), "")
	if survivors() {
		t.Error("a process outlived the jail")
	}
	w.control(leave + " >/dev/null 2>&1")
	if !survivors() {
		t.Error("unconfined, the script leaves nothing behind")
	}
}

func TestOrphansAreReaped(t *testing.T) {
	w := newWorld(t)
	// A zombie keeps its entry in /proc.
	w.prints(w.sh(`for i in $(seq 50); do (true & echo $! >>pids); done
for pid in $(cat pids); do while test -e /proc/$pid; do sleep 0.05; done; done
wc -l <pids`), "50\n")
}

func TestNestedProbe(t *testing.T) {
	w := newWorld(t)
	jail := jailtest.Binary(t)
	if out := w.Jail("probe").OK(t); strings.Contains(out, "already") {
		t.Errorf("unconfined, the probe says:\n%s", out)
	}
	r := w.Run(w.jailed([]string{"--ro", jail}, jail, "probe")...)
	if r.Status != 1 || !strings.Contains(r.Stdout+r.Stderr, "already") {
		t.Errorf("want status 1, and to be told that it is already confined: %v", r)
	}
	w.says(w.Run(w.jailed([]string{"--ro", jail}, jail, "--rw", ".", "--", "touch", "ran")...), 125, "already")
	if w.Exists("ran") {
		t.Error("the inner command ran")
	}
}
