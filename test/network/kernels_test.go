//go:build linux && heavy

package network_test

import (
	"testing"

	"github.com/jail/jail/internal/guest"
)

// The gateway leans on how the kernel routes, and on TCP's simultaneous open.
func TestOtherKernels(t *testing.T) {
	program := guest.Build(t, "amd64", "cmd/jail")
	for name, c := range map[string]struct {
		kernel   guest.Kernel
		bootArgs string
		ipv6     bool
	}{
		"6.1":         {guest.Linux61, "", true},
		"6.12":        {guest.Linux612, "", true},
		"6.1_no_IPv6": {guest.Linux61, "ipv6.disable=1", false},
	} {
		t.Run(name, func(t *testing.T) {
			g := guest.Boot(t, guest.Config{Kernel: c.kernel, BootArgs: c.bootArgs, Files: map[string]string{"jail": program}})
			g.Root(t, `ip addr add `+public+`/32 dev lo && echo "`+public+` allowed.test" >/etc/hosts &&
				ln -sf /run/missing/resolv.conf /etc/resolv.conf &&
				mkdir /www && echo hi >/www/index.html && httpd -p 8080 -h /www`).OK(t)
			out := g.User(t, `jail --allow-net allowed.test:8080 --host-port 8080 -- sh -c '
				wget -qO- http://allowed.test:8080; wget -qO- http://127.0.0.1:8080; wget -qO- http://allowed.test:81; grep name /etc/resolv.conf' 2>&1`).OK(t)
			contains(t, out, "hi\nhi\n", "--allow-net allowed.test:81", "Connection refused", "nameserver 127.0.0.1")
			if c.ipv6 {
				g.Root(t, "ip addr add 2001:db8::1/128 dev lo").OK(t)
				out = g.User(t, `jail --allow-net '[2001:db8::1]:8080' -- wget -qO- 'http://[2001:db8::1]:8080'`).OK(t)
				equal(t, "over IPv6", out, "hi\n")
			}
		})
	}
}
