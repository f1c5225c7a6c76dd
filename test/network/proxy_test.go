//go:build linux

package network_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
)

func TestUpstreamProxy(t *testing.T) {
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		proxy := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic bWU6bWFkZS11cA==" {
				w.WriteHeader(http.StatusProxyAuthRequired)
			} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\nvia:", r.Host)
				conn.Close()
			}
		})
		n.Name("proxy.test", "10.0.0.8")
		n.Name("direct.x.test", public)
		n.Name("private.x.test", "10.0.0.1")
		n.ServeHTTP("10.0.0.8:3128", proxy)
		n.ServeHTTPS("10.0.0.8:443", proxy, "proxy.test")
		n.Serve(public+":443", says("direct"))
		w := jailtest.New(t)
		env := w.Env
		through := func(address string) jailtest.Result {
			w.Env = slices.Concat(env, []string{"HTTPS_PROXY=" + address, "no_proxy=example.test, .direct.x.test", "SSL_CERT_FILE=" + n.Authority()})
			r := run(w, "--allow-net *.x.test", python(t, `
import os
assert "made-up" not in str(os.environ)
print(*[ask(h, 443) for h in ["far.x.test", "direct.x.test", "private.x.test", "other.test"]])`)...)
			if strings.Contains(r.Stderr, "made-up") {
				t.Errorf("the password is shown: %v", r)
			}
			return r
		}
		for _, address := range []string{"http://me:made-up@proxy.test:3128", "me:made-up@10.0.0.8:3128", "https://me:made-up@proxy.test"} {
			equal(t, address, through(address).OK(t), "via:far.x.test:443 direct ECONNREFUSED no name\n")
		}
		contains(t, through("http://you:made-up@proxy.test:3128").Stderr, "cannot reach far.x.test: the proxy in HTTPS_PROXY: it answered with status 407")
		contains(t, through("socks5://me:made-up@proxy.test").Stderr, "only http:// and https:// proxies")
		contains(t, through("http://me:made-up@[").Stderr, "it is no URL")
	})
}
