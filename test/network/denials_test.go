//go:build linux

package network_test

import (
	"context"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
	"github.com/jail/jail/sandbox"
)

func TestDeniedSiteAtAnAllowedAddress(t *testing.T) {
	jailtest.Need(t, "curl")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		newSite(n)
		w, flags := jailtest.New(t), "--allow-net "+public+" --deny-net other.test"
		for _, args := range [][2]string{
			{"-H", "Host: other.test"}, {"-H", "Host: other.test:x"}, {"--request-target", "http://me@other.test/"},
		} {
			argv := []string{"curl", "-sS", args[0], args[1], public}
			contains(t, w.Run(argv...).OK(t), "hello from other.test")
			r := run(w, flags, argv...)
			equal(t, args[1], r.Stdout, "")
			contains(t, r.Stderr, "the request is for another host")
		}
		equal(t, "by address", quiet(t, run(w, flags, "curl", "-sS", public)), "hello from "+public+"\n")
		equal(t, "by name", quiet(t, run(w, flags, "curl", "-sSH", "Host: allowed.test", public)), "hello from allowed.test\n")
	})
}

func TestDeniedAddressInsideAnIPv6One(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		if !testnet.HasIPv6() {
			jailtest.Lack(t, "ipv6", "the kernel has none")
		}
		n.Serve(":80", says("hi"))
		r := run(jailtest.New(t), "--allow-net ::/0 --deny-net 10.0.0.0/8",
			python(t, `print(*[ask(h, 80) for h in ["64:ff9b::10.0.0.1", "2002:a00:1::1", "::ffff:10.0.0.1", "64:ff9b::`+public+`"]])`)...)
		equal(t, "output", r.OK(t), "ECONNREFUSED ECONNREFUSED ECONNREFUSED hi\n")
	})
}

func TestApproveCannotOpenTheHostsLoopback(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		n.Serve("127.0.0.1:80", says("hi"))
		n.SetFile("/etc/hosts", "127.0.0.1 localhost mine.test\n")
		j := open(t, sandbox.Policy{Approve: func(context.Context, string) bool { return true }})
		// The jail's hosts file has the name too, so this asks the gateway itself.
		equal(t, "output", output(t, j, `
dns = socket.socket(type=socket.SOCK_DGRAM)
dns.sendto(b"\0\1\1\0\0\1\0\0\0\0\0\0\4mine\4test\0\0\1\0\1", ("127.0.0.1", 53))
reply = dns.recv(512)
print(ask(socket.inet_ntoa(reply[-4:]), 80) if reply[7] else "no name")`), "no name\n")
	})
}

func TestAllowedNamesDoNotWaitForApprove(t *testing.T) {
	testnet.Run(t, func(t *testing.T, _ *testnet.Net) {
		j := open(t, sandbox.Policy{AllowNet: []string{"fine.test"}, Approve: func(ctx context.Context, _ string) bool {
			<-ctx.Done()
			return false
		}})
		equal(t, "answers", output(t, j, `
dns = socket.socket(type=socket.SOCK_DGRAM)
dns.settimeout(30)
for _ in range(30):
    for name in [b"slow"] * 50 + [b"fine"]:
        dns.sendto(b"\0\1\1\0\0\1\0\0\0\0\0\0\4" + name + b"\4test\0\0\1\0\1", ("127.0.0.1", 53))
    print(dns.recv(512)[7], end="")`), strings.Repeat("1", 30))
	})
}
