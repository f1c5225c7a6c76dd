//go:build linux

package guarantees_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/try"
	"github.com/jail/jail/landlock"
)

// serve tells the secret to whoever connects, and returns its address.
func serve(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil && network == "tcp6" {
		jailtest.Lack(t, "ipv6", err.Error())
	}
	jailtest.Must(t, err)
	t.Cleanup(func() { jailtest.Must(t, listener.Close()) })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			// The client's result shows any failure.
			_, _ = io.WriteString(conn, secret)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

// serveFile is serve for a socket file of the user's.
func serveFile(t *testing.T, w *jailtest.World, path string) string {
	t.Helper()
	w.Own(serve(t, "unix", path))
	equal(t, "the answer unconfined", w.Try("ask", "unix", path).Expect(t, 0), secret)
	return path
}

func TestNetworkHostPorts(t *testing.T) {
	for network, address := range map[string]string{"tcp4": "127.0.0.1:0", "tcp6": "[::1]:0"} {
		t.Run(network, func(t *testing.T) {
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
				address := serve(t, network, address)
				equal(t, "the answer unconfined", w.Try("ask", network, address).Expect(t, 0), secret)
				w.TryIn(grant(), "ask", network, address).Expect(t, unix.ECONNREFUSED)

				// The jail's loopback works, and the host's use of the port is not in its way.
				equal(t, "its own answer", w.TryIn(grant(), "loopback", network, address).Expect(t, 0), try.Written)
				equal(t, "the answer with --net host", w.TryIn(grant("--net", "host"), "ask", network, address).Expect(t, 0), secret)
			})
		})
	}
}

func TestNetworkHostDatagrams(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		host, err := net.ListenPacket("udp4", "127.0.0.1:0")
		jailtest.Must(t, err)
		t.Cleanup(func() { jailtest.Must(t, host.Close()) })
		jailtest.Must(t, host.SetDeadline(time.Now().Add(jailtest.Patience)))
		receive := func() string {
			buffer := make([]byte, 64)
			n, _, err := host.ReadFrom(buffer)
			jailtest.Must(t, err)
			return string(buffer[:n])
		}
		w.Try("send", "udp4", host.LocalAddr().String()).Expect(t, 0)
		equal(t, "the datagram unconfined", receive(), try.Written)

		// Sending succeeds either way, so what counts is which arrives first.
		w.TryIn(grant(), "send", "udp4", host.LocalAddr().String()).Expect(t, 0)
		_, err = host.WriteTo([]byte("later"), host.LocalAddr())
		jailtest.Must(t, err)
		equal(t, "the next datagram", receive(), "later")
	})
}

func TestNetworkHasNoRouteOut(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		host, err := os.Readlink("/proc/self/ns/net")
		jailtest.Must(t, err)
		equal(t, "the namespace unconfined", w.Try("readlink", "/proc/self/ns/net").Expect(t, 0), host)
		if w.TryIn(grant(), "readlink", "/proc/self/ns/net").Expect(t, 0) == host {
			t.Error("the jail is in the host's net namespace")
		}
		for _, table := range []string{"/proc/net/route", "/proc/net/ipv6_route"} {
			for route := range strings.Lines(w.TryIn(grant(), "read", table).Expect(t, 0, unix.ENOENT)) {
				if !strings.HasPrefix(route, "Iface") && !strings.HasSuffix(route, " lo\n") {
					t.Errorf("%s has the route %s", table, route)
				}
			}
		}
	})
}

func TestNetworkAbstractSockets(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		address := serve(t, "unix", "@"+filepath.Base(w.Root))
		equal(t, "the answer unconfined", w.Try("ask", "unix", address).Expect(t, 0), secret)
		w.TryIn(grant(), "ask", "unix", address).Expect(t, unix.ECONNREFUSED)
		equal(t, "its own answer", w.TryIn(grant(), "loopback", "unix", address).Expect(t, 0), try.Written)
		if landlockABI(t) >= landlock.ScopeABI {
			w.TryIn(grant("--net", "host"), "ask", "unix", address).Expect(t, unix.EPERM)
		}
	})
}

func TestNetworkSocketFilesOutsideTheGrants(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		for _, dir := range []string{w.Outside, w.Home, "/tmp"} {
			socket := serveFile(t, w, dir+"/"+filepath.Base(w.Root)+".sock")
			w.TryIn(grant(), "ask", "unix", socket).Expect(t, unix.ENOENT)
			w.TryIn(grant("--net", "host"), "ask", "unix", socket).Expect(t, unix.ENOENT)
		}
	})
}

// Older kernels cannot tell a host's socket in a grant from the jail's own.
func TestNetworkSocketFilesInsideAGrant(t *testing.T) {
	want := unix.Errno(0)
	if landlockABI(t) >= landlock.SocketABI {
		want = unix.EACCES
	}
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		w.TryIn(grant(), "ask", "unix", serveFile(t, w, w.Path("host.sock"))).Expect(t, want)
		w.TryIn(grant("--ro", w.Outside), "ask", "unix", serveFile(t, w, w.Outside+"/host.sock")).Expect(t, want)
		w.TryIn(grant("--hide", "host.sock"), "ask", "unix", "host.sock").Expect(t, unix.ECONNREFUSED, unix.EACCES)
		for _, own := range []string{"own.sock", "/tmp/own.sock"} {
			equal(t, "its own answer", w.TryIn(grant(), "loopback", "unix", own).Expect(t, 0), try.Written)
		}
	})
}

// No net namespace confines vsock. The sockets here are made and never connected.
func TestNetworkVsock(t *testing.T) {
	family, kind := strconv.Itoa(unix.AF_VSOCK), strconv.Itoa(unix.SOCK_STREAM)
	checkFiltered(t, []refusal{
		{"socket", do("call", "socket", family, kind), unix.EPERM},
		{"upper bits set", do("call", "socket", strconv.Itoa(1<<32|unix.AF_VSOCK), kind), unix.EPERM},
		{"socketcall", do("socket", family, kind), unix.EPERM},
	})
}
