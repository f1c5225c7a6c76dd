//go:build linux

package warm_test

import (
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"golang.org/x/sys/unix"
)

func frame(version uint32, body string) []byte {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, version), uint32(len(body)))
	return append(header, body...)
}

// ask sends raw bytes to the holder, and returns all that it answers.
func ask(t *testing.T, w *jailtest.World, request []byte) string {
	conn := dial(t, w)
	// Either fails if the holder hangs up with the request unread.
	_, _ = conn.Write(request)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

// ownWorld is that of whoever runs the test, whom the holder lets in.
func ownWorld(t *testing.T, test func(t *testing.T, w *jailtest.World)) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		if w.UID == os.Getuid() {
			test(t, w)
		}
	})
}

func TestOnlyItsUserReachesAJail(t *testing.T) {
	w := jailtest.New(t)
	must(t, os.Chmod(w.Mkdir(sockets(w)), 0o777))
	start(t, w, name)
	if info, err := os.Stat(sockets(w)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is %v, %v", info, err)
	}
	if os.Getuid() != 0 {
		return // there is no other user to be
	}
	// The mode does not stop root.
	if answer := ask(t, w, frame(1, `{"Op":"stop"}`)); !strings.Contains(answer, "belongs to another user") {
		t.Errorf("root got %q", answer)
	}
	asRoot := w.JailCommand("stop", name)
	asRoot.SysProcAttr.Credential = nil
	want(t, jailtest.Run(t, asRoot), 125, "", "belongs to another user")
	want(t, w.Jail("exec", name, "--", "true"), 0, "")
}

func TestBadRequestsHarmNothing(t *testing.T) {
	ownWorld(t, func(t *testing.T, w *jailtest.World) {
		start(t, w, name)
		for request, answer := range map[string]string{
			string(frame(2, `{"Op":"stop"}`)):                   "another version",
			string(frame(1, `{"Op":`)):                          "garbled",
			string(frame(1, `{"Op":"dance"}`)):                  "garbled",
			string(frame(1, `{"Op":"exec","Args":["\"ls\""]}`)): "garbled",
			"\x00\x00\x00\x01\xff\xff\xff\xff":                  "garbled",
		} {
			if got := ask(t, w, []byte(request)); !strings.Contains(got, answer) {
				t.Errorf("%q got %q", request, got)
			}
		}
		dial(t, w) // and stays silent
		want(t, w.Jail("exec", name, "--", "true"), 0, "")
	})
}

func TestAHolderOfAnotherVersion(t *testing.T) {
	jailtest.Need(t, "perl")
	w := jailtest.New(t)
	future := w.Command("perl", "-MIO::Socket::UNIX", "-e", `
		$SIG{PIPE} = "IGNORE"; $| = 1;
		$server = IO::Socket::UNIX->new(Local => "dev.sock", Listen => 8) or die $!;
		print "ready\n";
		while ($client = $server->accept) { print $client pack("NN", 2, 0); close $client }`)
	future.Dir = w.Mkdir(sockets(w))
	startReady(t, future)
	want(t, w.Jail("exec", name, "--", "true"), 125, "", "another version of jail", "hint: jail stop dev")
	if rows := list(t, w); len(rows) != 1 || rows[0].State != "unknown" {
		t.Errorf("listed %+v", rows)
	}
	want(t, w.Jail("stop", name), 0, "")
	if status := jailtest.Wait(t, future); status != -int(unix.SIGTERM) {
		t.Errorf("it ended with %d", status)
	}
}

func TestNoJailReachesTheSocket(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		jail, helper, socket := jailtest.Binary(t), jailtest.Helper(t), sockets(w)+"/dev.sock"
		start(t, w, name, "--rw", w.Home, "--ro", helper)
		w.Try("send", "unix", socket).Expect(t, 0, unix.EPIPE)
		w.Jail("exec", name, "--", helper, "send", "unix", socket).Expect(t, unix.ENOENT, unix.EACCES)
		w.TryIn([]string{"--rw", w.Home}, "send", "unix", socket).Expect(t, unix.ENOENT, unix.EACCES)
		want(t, w.Jail("--socket", socket, "--", "true"), 125, "", "jail's own folder")

		// A jail that was started with another state folder does not hide this one.
		state := "XDG_STATE_HOME=" + w.Mkdir(w.Project+"/state")
		base := w.Env
		w.Env = slices.Concat(base, []string{state})
		start(t, w, "other")
		w.Env = base
		r := w.Jail("--rw", ".", "--socket", "state/jail/warm/other.sock", "--ro", jail, "--env", state, "--", jail, "exec", "other", "--", "true")
		want(t, r, 125, "", "takes no requests from another jail")
	})
}
