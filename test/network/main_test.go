//go:build linux

// Package network_test checks what crosses between a jail's network and the
// host's. Every test runs in a network of its own.
package network_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

// public is an address that counts as one on the internet.
const public = "203.0.113.1"

// A site serves allowed.test and other.test from one address, as a CDN would.
type site struct {
	mu    sync.Mutex
	hosts []string
}

func newSite(n *testnet.Net) *site {
	s := new(site)
	n.Name("allowed.test", public)
	n.Name("other.test", public)
	n.ServeHTTP(public+":80", s)
	n.ServeHTTPS(public+":443", s, "allowed.test", "other.test")
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.hosts = append(s.hosts, r.Host)
	s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "hello from %s%s\n", r.Host, body)
}

func (s *site) served(host string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.hosts, host)
}

// says is a server that speaks first, and then hangs up.
func says(text string) func(*net.TCPConn) {
	return func(conn *net.TCPConn) { fmt.Fprint(conn, text) }
}

// echoAtEnd answers only once the client has half-closed.
func echoAtEnd(conn *net.TCPConn) {
	if data, err := io.ReadAll(conn); err == nil {
		_, _ = conn.Write(data)
	}
}

// run runs a command in a jail with flags, which are separated by spaces.
func run(w *jailtest.World, flags string, argv ...string) jailtest.Result {
	return w.Jail(slices.Concat([]string{"--rw", "."}, strings.Fields(flags), []string{"--"}, argv)...)
}

// python returns the arguments that run a script with sockets at hand.
func python(t *testing.T, script string) []string {
	jailtest.Need(t, "/usr/bin/python3")
	return []string{"/usr/bin/python3", "-c", `
import errno, socket, sys
socket.setdefaulttimeout(100)
def rest(s): return s.makefile("rb").read()
def ask(host, port):
    try: return rest(socket.create_connection((host, port))).decode()
    except socket.gaierror as e: return "no name" if e.errno == socket.EAI_NONAME else str(e)
    except OSError as e: return errno.errorcode.get(e.errno, str(e))
` + script}
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %q, want %q", what, got, want)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
}

// quiet returns the output of a run that succeeded with no word on stderr.
func quiet(t *testing.T, r jailtest.Result) string {
	t.Helper()
	out := r.OK(t)
	equal(t, "stderr", r.Stderr, "")
	return out
}
