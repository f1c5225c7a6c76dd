//go:build linux

package cgroup

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"golang.org/x/sys/unix"
)

// These tests cover what a real systemd, in test/cgroups, does not do on demand.

func reply(kind byte, member string, body encoder) string {
	m := methodCall("/", "org.example", member, "", body)
	m[1] = kind
	return string(m)
}

func jobRemoved(unit, result string) string {
	var body encoder
	body.number(7)
	for _, s := range []string{"/org/freedesktop/systemd1/job/7", unit, result} {
		body.text(s)
	}
	return reply(kindSignal, "JobRemoved", body)
}

// mockManager returns a socket that says answer to its one caller, and no more.
func mockManager(t *testing.T, answer string) string {
	t.Chdir(t.TempDir()) // a socket's path has to be short
	listener, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	jailtest.Must(t, err)
	jailtest.Must(t, unix.Bind(listener, &unix.SockaddrUnix{Name: "private"}))
	jailtest.Must(t, unix.Listen(listener, 1))
	go func() {
		defer unix.Close(listener)
		if fd, _, err := unix.Accept(listener); err == nil {
			conn := os.NewFile(uintptr(fd), "caller")
			defer conn.Close()
			_, _ = conn.WriteString(answer)
			_ = unix.Shutdown(fd, unix.SHUT_WR)
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	return "private"
}

func TestStartScope(t *testing.T) {
	const ok = "OK 0123\r\n"
	var denied encoder
	denied.text("Access denied")
	for name, c := range map[string]struct{ answer, want string }{
		"another job fails": {ok + jobRemoved("other.scope", "failed") + jobRemoved("a.scope", "done"), ""},
		"its job fails":     {ok + jobRemoved("other.scope", "done") + jobRemoved("a.scope", "failed"), `ended as "failed"`},
		"the call fails":    {ok + reply(kindError, "", denied), "Access denied"},
		"rejected":          {"REJECTED EXTERNAL\r\n", "does not accept"},
		"hangs up":          {ok, "EOF"},
		"nonsense":          {ok + strings.Repeat("x", 64), "no sense"},
	} {
		t.Run(name, func(t *testing.T) {
			err := startScope(mockManager(t, c.answer), "a.scope", 1234)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func FuzzReceive(f *testing.F) {
	f.Add([]byte(jobRemoved("a.scope", "done")))
	f.Add(startTransientUnit("a.scope", 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := receive(bytes.NewReader(data)); err == nil {
			if text := m.body.text(); len(text)+len(m.member) > len(data) {
				t.Errorf("read %q from %q", text, data)
			}
		}
	})
}
