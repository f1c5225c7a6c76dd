//go:build linux

package defaults

import (
	"os"
	"slices"
	"testing"
)

func TestSystem(t *testing.T) {
	shown, hidden := System(Host{Root: true})
	for _, e := range slices.Concat(shown, hidden) {
		if _, err := os.Lstat(e.Path); err != nil {
			t.Error(err)
		}
	}
	has := func(list []Entry, path string) bool {
		return slices.ContainsFunc(list, func(e Entry) bool { return e.Path == path })
	}
	for path, want := range map[string]bool{"/usr": true, "/etc": true, "/": false, "/run": false, "/var": false, "/sys": false, "/etc/mtab": false} {
		if has(shown, path) != want {
			t.Errorf("%s: shown is %v", path, !want)
		}
	}
	if _, err := os.Stat("/etc/shadow"); has(hidden, "/etc/shadow") != (err == nil) {
		t.Errorf("/etc/shadow (%v); hidden: %v", err, hidden)
	}
}

func TestLinksOut(t *testing.T) {
	s := newScratch(t, "^/etc/resolv.conf -> ../run/hop", "^/run/hop -> stub.conf", "^/run/stub.conf", "^/etc/plain",
		"^/etc/dangling -> gone", "^/etc/loop -> loop", "^/etc/folder -> ../run", "^/etc/mtab -> /proc/self/mounts",
		"^/etc/shell -> /usr/bin/env", "^/etc/key -> ../run/key", "^/run/key")
	must(t, os.Chmod(s.abs("^/run/key"), 0o600))
	s.expect("links", linksOut(newDisk(s.Host), s.abs("^/etc")), "^/etc/resolv.conf")
}

func TestPrivateIn(t *testing.T) {
	s := newScratch(t, "^/etc/public = x", "^/etc/private = x", "^/etc/lock", "^/etc/closed/", "^/etc/searchable/")
	for name, mode := range map[string]os.FileMode{"private": 0o640, "lock": 0o600, "closed": 0o750, "searchable": 0o751} {
		must(t, os.Chmod(s.abs("^/etc/"+name), mode))
	}
	s.expect("private", privateIn(newDisk(s.Host), s.abs("^/etc")), "^/etc/private ^/etc/closed")
}

func TestCABundles(t *testing.T) {
	const certificate = " = -----BEGIN CERTIFICATE-----"
	s := newScratch(t, "~/ca.pem"+certificate, "~/certs/5ad8a5d6.0", "~/certs/ca.pem", "~/swapped.pem -> notes", "~/notes = private",
		"~/both.pem"+certificate+"\n-----BEGIN PRIVATE KEY-----", "~/5ad8a5d6.0")
	s.setenv("SSL_CERT_FILE=~/ca.pem PIP_CERT=~/ca.pem SSL_CERT_DIR=~/certs:~:/ CURL_CA_BUNDLE=~/swapped.pem GIT_SSL_CAINFO=~/both.pem DENO_CERT=~/gone")
	s.expect("bundles", caBundles(s.Host, newDisk(s.Host)), "~/ca.pem ~/certs")
}
