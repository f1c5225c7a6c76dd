//go:build linux

package everyday

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

func TestAsyncioWakes(t *testing.T) {
	w := newWorld(t, "python3")
	w.Write("wake.py", `import asyncio, time
async def main():
    await asyncio.to_thread(time.sleep, 0.05)
    child = await asyncio.create_subprocess_exec("echo", "awake", stdout=asyncio.subprocess.PIPE)
    print((await child.communicate())[0].decode(), end="")
asyncio.run(main())
`)
	w.alike("python3 wake.py", "awake\n")
}

func TestOwnLoopback(t *testing.T) {
	w := newWorld(t)
	for _, c := range [][2]string{
		{"tcp", "127.0.0.1:0"}, {"tcp", "localhost:0"}, {"unix", "@" + w.Root}, {"unix", "server.sock"}, {"tcp", "[::1]:0"},
	} {
		if c[1] == "[::1]:0" && w.Try("loopback", c[0], c[1]).Stdout[:2] != "ok" {
			jailtest.Lack(t, "ipv6", "the machine has no IPv6 loopback")
		}
		w.Try("loopback", c[0], c[1]).Expect(t, 0)
		w.control("rm -f server.sock")
		w.TryIn([]string{"--rw", "."}, "loopback", c[0], c[1]).Expect(t, 0)
	}
}

func TestFetchFromLocalhost(t *testing.T) {
	w := newWorld(t, "node")
	w.Write("serve.js", `const http = require("http");
const server = http.createServer((_, response) => response.end("served")).listen(0, "localhost", () =>
  http.get({host: "localhost", port: server.address().port, agent: false}, response => {
    response.pipe(process.stdout);
    server.close();
  }));
`)
	w.alike("node serve.js", "served")
}

func TestJailsShareFixedPort(t *testing.T) {
	w := newWorld(t, "python3")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	jailtest.Must(t, err)
	defer func() { jailtest.Must(t, taken.Close()) }()
	w.Try("loopback", "tcp", taken.Addr().String()).Expect(t, unix.EADDRINUSE)

	_, port, err := net.SplitHostPort(taken.Addr().String())
	jailtest.Must(t, err)
	for range 2 {
		cmd := w.Command(w.jailed(nil, "python3", "-uc", `import socket, sys
server = socket.create_server(("127.0.0.1", `+port+`))
print("listening")
sys.stdin.read()`)...)
		_, release := w.start(cmd)
		defer w.finish(cmd)
		defer release()
	}
}

func TestSocketFlag(t *testing.T) {
	w := newWorld(t)
	serve := func(path string) string {
		listener, err := net.Listen("unix", path)
		jailtest.Must(t, err)
		t.Cleanup(func() { jailtest.Must(t, listener.Close()) })
		w.Own(path)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_ = conn.Close() // Being accepted is the whole answer.
			}
		}()
		return path
	}
	named, other := serve(w.Outside+"/agent.sock"), serve(w.Outside+"/other.sock")
	link := w.Symlink(named, w.Home+"/.ssh/agent")
	w.Try("ask", "unix", other).Expect(t, 0)
	w.TryIn([]string{"--rw", "."}, "ask", "unix", named).Expect(t, unix.ENOENT)
	for _, path := range []string{named, link} {
		flags := []string{"--rw", ".", "--socket", path}
		w.TryIn(flags, "ask", "unix", path).Expect(t, 0)
		w.TryIn(flags, "ask", "unix", other).Expect(t, unix.ENOENT)
	}
	w.says(w.sh("true", "--socket", w.Outside), 125, "socket")
	w.says(w.sh("true", "--socket", w.Outside+"/missing"), 125, "missing")
}
