//go:build linux

package network_test

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
)

func TestClientHalfCloses(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Name("allowed.test", public)
		n.Serve(":7", echoAtEnd)
		r := run(jailtest.New(t), "--allow-net allowed.test:7 --host-port 7", python(t, `
import random
for host in "allowed.test", "localhost":
    for data in b"", b"word", b"two words", b"\x16", b"\0" + random.randbytes(9999999):
        s = socket.create_connection((host, 7))
        s.sendall(data)
        s.shutdown(socket.SHUT_WR)
        assert rest(s) == data, (host, data[:9])`)...)
		quiet(t, r)
	})
}

// The command also exits as soon as it has written.
func TestServerHalfCloses(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Name("allowed.test", public)
		heard := make(chan string, 2)
		n.Serve(":25", func(conn *net.TCPConn) {
			fmt.Fprint(conn, "ready")
			_ = conn.CloseWrite()
			size, err := io.Copy(io.Discard, conn)
			heard <- fmt.Sprint(size, err)
		})
		for _, host := range []string{"allowed.test", "localhost"} {
			quiet(t, run(jailtest.New(t), "--allow-net allowed.test:25 --host-port 25", python(t, `
import os
s = socket.create_connection(("`+host+`", 25))
assert rest(s) == b"ready"
s.sendall(bytes(3000000))
os._exit(0)`)...))
			select {
			case got := <-heard:
				equal(t, "what the server heard", got, "3000000 <nil>")
			case <-time.After(jailtest.Patience):
				t.Fatal("the server's connection never ended")
			}
		}
	})
}

func TestUnendedLineGetsItsAnswerAndResetsPass(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Name("allowed.test", public)
		n.Serve(":7", func(conn *net.TCPConn) {
			_, _ = io.CopyN(conn, conn, int64(len("GET it")))
			_, _ = conn.Read(make([]byte, 1))
			_ = conn.SetLinger(0)
		})
		r := run(jailtest.New(t), "--allow-net allowed.test:7", python(t, `
s = socket.create_connection(("allowed.test", 7))
s.sendall(b"GET it")
print(s.makefile().read(6))
s.sendall(b"!")
try: rest(s)
except ConnectionResetError: print("reset")`)...)
		equal(t, "output", quiet(t, r), "GET it\nreset\n")
	})
}

func TestOwnServersKeepAllowedPorts(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Name("allowed.test", public)
		n.Serve(":8080", says("outside"))
		jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
			r := run(w, "--allow-net allowed.test:8080 --allow-net [2001:db8::1]:8080", python(t, `
held = socket.create_connection(("allowed.test", 8080))
for family, wildcard, own, far in (socket.AF_INET, "0.0.0.0", "127.0.0.1", "allowed.test"), (socket.AF_INET6, "::", "::1", "2001:db8::1"):
    with socket.create_server((wildcard, 8080), family=family, dualstack_ipv6=wildcard == "::") as server:
        client = socket.create_connection((own, 8080))
        server.accept()[0].sendall(b"inside")
        print(rest(client).decode(), ask("allowed.test", 8080), ask(far, 8080), ask(own, 9))`)...)
			equal(t, "output", quiet(t, r), "inside outside outside ECONNREFUSED\ninside outside outside ECONNREFUSED\n")
		})
	})
}
