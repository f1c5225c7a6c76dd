//go:build linux

package network_test

import (
	"bufio"
	"io"
	"net"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
)

func TestHostPort(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Serve("127.0.0.1:5001", says("one"))
		n.Serve("127.0.0.1:5002", says("two"))
		n.Serve("[::1]:5003", says("three"))
		jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
			script := python(t, `print(ask("localhost", 5001), ask("localhost", 5002), ask("localhost", 5003))`)
			equal(t, "unconfined", w.Run(script...).OK(t), "one two three\n")
			equal(t, "output", quiet(t, run(w, "--host-port 5001 --host-port 5003", script...)), "one ECONNREFUSED three\n")
			r := run(w, "--host-port 5004", python(t, `ask("127.0.0.1", 5004)`)...)
			equal(t, "stderr", r.Stderr, "jail: cannot reach localhost:5004: connection refused\n")
		})
	})
}

func TestPublish(t *testing.T) {
	testnet.Run(t, func(t *testing.T, _ *testnet.Net) {
		jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
			cmd := w.JailCommand(append([]string{"--publish", "3000", "--publish", "4001:4000", "--"}, python(t, `
servers = socket.create_server(("0.0.0.0", 3000)), socket.create_server(("::1", 4000), family=socket.AF_INET6)
print("ready", flush=True)
for server in servers:
    s = server.accept()[0]
    s.sendall(rest(s).upper())
    s.close()`)...)...)
			stdout, err := cmd.StdoutPipe()
			jailtest.Must(t, err)
			jailtest.Must(t, cmd.Start())
			_, err = bufio.NewReader(stdout).ReadString('\n')
			jailtest.Must(t, err)
			if _, err := net.Dial("tcp", public+":3000"); err == nil {
				t.Error("the port is open beyond the loopback")
			}
			for _, address := range []string{"[::1]:3000", "127.0.0.1:4001"} {
				conn, err := net.Dial("tcp", address)
				jailtest.Must(t, err)
				defer conn.Close()
				_, err = io.WriteString(conn, "hello")
				jailtest.Must(t, err)
				jailtest.Must(t, conn.(*net.TCPConn).CloseWrite())
				answer, err := io.ReadAll(conn)
				jailtest.Must(t, err)
				equal(t, "the answer", string(answer), "HELLO")
			}
			if status := jailtest.Wait(t, cmd); status != 0 {
				t.Errorf("status %d", status)
			}
		})
	})
}
