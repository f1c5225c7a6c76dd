//go:build linux

package network_test

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
)

func TestRefusalsAreNamedOnce(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Serve(":22", says("hi"))
		n.Serve(":80", says("hi"))
		for _, name := range []string{"allowed.test", "other.test", "a.wild.test", "b.wild.test", "wild.test"} {
			n.Name(name, public)
		}
		script := python(t, `
for _ in range(2):
    print(*[ask(*to) for to in [("allowed.test", 80), ("other.test", 80), ("allowed.test", 22), ("`+public+`", 80),
        ("a.wild.test", 80), ("b.wild.test", 80), ("wild.test", 80)]], sep=",")`)
		jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
			r := run(w, "--allow-net allowed.test --allow-net *.wild.test --deny-net b.wild.test --allow-net b.wild.test", script...)
			equal(t, "output", r.OK(t), strings.Repeat("hi,no name,ECONNREFUSED,ECONNREFUSED,hi,no name,no name\n", 2))
			equal(t, "stderr", r.Stderr, `jail: refused other.test: it is not allowed
hint: to allow it, add --allow-net other.test
jail: refused allowed.test:22: that port is not allowed
hint: to allow it, add --allow-net allowed.test:22
jail: refused 203.0.113.1: it is not allowed
hint: to allow it, add --allow-net 203.0.113.1
jail: refused b.wild.test: --deny-net b.wild.test forbids it
jail: refused wild.test: it is not allowed
hint: to allow it, add --allow-net wild.test
`)
		})
		equal(t, "the resolver's queries", strings.Join(n.Queries(), " "), "a.wild.test allowed.test")
		equal(t, "unconfined", jailtest.New(t).Run(script...).OK(t), strings.Repeat("hi,hi,hi,hi,hi,hi,hi\n", 2))
	})
}

func TestAddressesAndRanges(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Serve(":5432", says("hi"))
		w := jailtest.New(t)
		r := run(w, "--allow-net 10.1.0.0/16:5432 --deny-net 10.1.2.3", python(t, `print(*[ask(h, 5432) for h in ["10.1.0.9", "10.1.2.3", "10.2.0.1", "::ffff:10.1.0.9"]])`)...)
		if !testnet.HasIPv6() {
			jailtest.Lack(t, "ipv6", "the kernel has none")
		}
		equal(t, "IPv4", r.OK(t), "hi ECONNREFUSED ECONNREFUSED hi\n")
		n.Name("six.test", "2001:db8::6")
		r = run(w, "--allow-net [2001:db8::/64]:5432 --allow-net six.test:5432", python(t, `print(*[ask(h, 5432) for h in ["2001:db8::1", "2001:db8:1::1", "six.test"]])`)...)
		equal(t, "IPv6", r.OK(t), "hi ECONNREFUSED hi\n")
		contains(t, r.Stderr, "--allow-net [2001:db8:1::1]:5432")
	})
}

func TestWhereANameMayLead(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Serve(":80", says("hi"))
		n.Name("public.x.test", public)
		n.Name("private.x.test", "10.0.0.1")
		n.Name("loop.x.test", "127.0.0.1")
		n.Name("link.x.test", "169.254.7.7")
		n.Name("mixed.x.test", "127.0.0.1", public)
		n.SetFile("/etc/hosts", "127.0.0.1 localhost mine.test\n10.0.0.2 listed.test\n")
		w := jailtest.New(t)
		for _, c := range []struct{ flags, host, want, stderr string }{
			{"--allow-net *.x.test", "public.x.test", "hi", ""},
			{"--allow-net *.x.test", "mixed.x.test", "hi", ""},
			{"--allow-net *.x.test", "private.x.test", "ECONNREFUSED", "name it exactly: --allow-net private.x.test"},
			{"--allow-net *.x.test", "loop.x.test", "ECONNREFUSED", "the loopback address 127.0.0.1"},
			{"--allow-net *.x.test", "link.x.test", "ECONNREFUSED", "the link-local address 169.254.7.7"},
			{"--allow-net *.x.test", "missing.x.test", "ECONNREFUSED", "cannot reach missing.x.test: no such host"},
			{"--allow-net *.x.test --allow-net 10.0.0.0/8", "private.x.test", "hi", ""},
			{"--allow-net private.x.test", "private.x.test", "hi", ""},
			{"--allow-net private.x.test --deny-net 10.0.0.0/8", "private.x.test", "ECONNREFUSED", "--deny-net 10.0.0.0/8 forbids it"},
			{"--allow-net loop.x.test", "loop.x.test", "ECONNREFUSED", "--host-port 80"},
			{"--allow-net link.x.test", "link.x.test", "ECONNREFUSED", "--allow-net 169.254.7.7"},
			{"--allow-net mine.test", "mine.test", "hi", ""},
			{"--allow-net listed.test", "listed.test", "hi", ""},
			{"--allow-net mine.test", "listed.test", "no name", "--allow-net listed.test"},
		} {
			r := run(w, c.flags, python(t, `print(ask("`+c.host+`", 80), end="")`)...)
			if r.Stdout != c.want || !strings.Contains(r.Stderr, c.stderr) || c.stderr == "" && r.Stderr != "" {
				t.Errorf("%s with %s: want %q and %q, got %q and %q", c.host, c.flags, c.want, c.stderr, r.Stdout, r.Stderr)
			}
		}
	})
}

func TestAnotherSiteAtTheSameAddress(t *testing.T) {
	jailtest.Need(t, "curl")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		s, w := newSite(n), jailtest.New(t)
		attempts := [][]string{
			{"curl", "-sSk", "--connect-to", "other.test::allowed.test:", "https://other.test"},
			{"curl", "-sS", "-H", "Host: other.test", "allowed.test"},
			{"curl", "-sS", "allowed.test", "--next", "-H", "Host: other.test", "allowed.test"}, // on one connection
			{"curl", "-sS", "--request-target", "http://other.test/", "allowed.test"},
		}
		for _, argv := range attempts {
			r := run(w, "--allow-net allowed.test", argv...)
			if r.Status == 0 || s.served("other.test") {
				t.Fatalf("it got through: %v", r)
			}
			contains(t, r.Stderr, `refused allowed.test: the request is for another host, "other.test"`)
		}
		for _, argv := range attempts {
			contains(t, w.Run(argv...).OK(t), "hello from other.test")
		}
	})
}

func TestNoDatagramLeaves(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Name("allowed.test", public)
		server, err := net.ListenPacket("udp", public+":443")
		jailtest.Must(t, err)
		defer server.Close()
		send := func(text string) []string {
			return python(t, `
for host in "allowed.test", "`+public+`":
    try: socket.socket(type=socket.SOCK_DGRAM).sendto(b"`+text+`", (host, 443))
    except OSError as e: print(errno.errorcode[e.errno])`)
		}
		w := jailtest.New(t)
		equal(t, "output", run(w, "--allow-net allowed.test --allow-net "+public, send("inside")...).OK(t), "ENETUNREACH\nENETUNREACH\n")
		w.Run(send("outside")...).OK(t)
		jailtest.Must(t, server.SetDeadline(time.Now().Add(jailtest.Patience)))
		buffer := make([]byte, 99)
		size, _, err := server.ReadFrom(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) || string(buffer[:size]) != "outside" {
			t.Errorf("the first datagram is %q: %v", buffer[:size], err)
		}
	})
}

func TestSearchDomainsAndOtherServices(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Serve(":80", says("hi"))
		n.Name("wiki.corp.test", "10.0.0.1")
		n.SetFile("/etc/resolv.conf", "nameserver 192.0.2.53\nsearch corp.test\n")
		n.SetFile("/etc/nsswitch.conf", "passwd: files\nhosts: files mdns4_minimal [NOTFOUND=return] dns\n")
		r := run(jailtest.New(t), "--allow-net wiki --allow-net gone.test", python(t, `
print(ask("wiki", 80), ask("gone.test", 80), ask("other.test", 80), socket.gethostbyname(socket.gethostname()), socket.gethostbyname("app.localhost"))
print(open("/etc/nsswitch.conf").read(), end="")`)...)
		equal(t, "output", r.OK(t), "hi ECONNREFUSED no name 127.0.0.1 127.0.0.1\npasswd: files\nhosts: files dns\n")
		equal(t, "the resolver's queries", strings.Join(n.Queries(), " "), "gone.test wiki.corp.test")
	})
}

func TestGarbageFromInside(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Name("allowed.test", public)
		n.Serve(public+":80", says("hi"))
		n.Serve(public+":443", echoAtEnd)
		r := run(jailtest.New(t), "--allow-net allowed.test", python(t, `
import random
random.seed(1)
dns = socket.socket(type=socket.SOCK_DGRAM)
for size in range(100): dns.sendto(random.randbytes(size * 9), ("127.0.0.1", 53))
for start in b"\x16\x03\x01\xff\xff\x01\xff\xff\xff", b"GET / HTTP/1.1\r\nX: ", b"GET /":
    s = socket.create_connection(("allowed.test", 443))
    try:
        s.sendall(start + b"a" * 999999)
        s.shutdown(socket.SHUT_WR)
        print(len(rest(s)))
    except OSError: print("cut off")
for i in range(300): ask("name%d.test" % i, 80)
print(ask("allowed.test", 80))`)...)
		equal(t, "output", r.OK(t), "cut off\ncut off\ncut off\nhi\n")
		if named := strings.Count(r.Stderr, "jail: "); named != 201 {
			t.Errorf("stderr has %d notices, want 200 and one that says there are more", named)
		}
	})
}

func TestBadInput(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Listen("127.0.0.1:3000")
		w := jailtest.New(t)
		for flags, want := range map[string]string{
			"--allow-net https://me:made-up@Example.test/path": "use --allow-net example.test\n",
			"--allow-net git@example.test:a/b.git":             "use --allow-net example.test:22\n",
			"--allow-net bücher.test":                          "use --allow-net xn--bcher-kva.test\n",
			"--deny-net .example.test":                         "use --deny-net '*.example.test'\n",
			"--allow-net 10.1.2.3/8":                           "use --allow-net 10.0.0.0/8\n",
			"--allow-net a.test,b.test":                        "one host at a time",
			"--allow-net a.test:65536":                         "from 1 to 65535",
			"--allow-net localhost:5432":                       "use --host-port 5432\n",
			"--allow-net a.test --net host":                    "cannot use --allow-net with --net host",
			"--publish 80 --without namespaces":                "cannot use --publish without namespaces",
			"--publish 3000":                                   "port 3000: address already in use",
			"--publish 0.0.0.0:1:2":                            "always the host's loopback",
			"--publish 1:2 --publish 1:3":                      "published twice",
			"--publish 4000 --host-port 4000":                  "takes that port inside",
		} {
			r := run(w, flags, "touch", "ran")
			if r.Status != 125 || !strings.Contains(r.Stderr, want) || strings.Contains(r.Stderr, "made-up") || w.Exists("ran") {
				t.Errorf("want status 125 and %q: %v", want, r)
			}
		}
	})
}
