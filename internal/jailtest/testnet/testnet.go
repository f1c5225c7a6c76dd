//go:build linux

// Package testnet runs a test in a network of its own, with made-up names.
// Every address in it is the test's, and nothing else can be reached.
//
//	func TestFetch(t *testing.T) {
//		testnet.Run(t, func(t *testing.T, n *testnet.Net) {
//			n.Name("example.test", "203.0.113.1")
//			n.ServeHTTPS("203.0.113.1:443", handler, "example.test")
//			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) { ... })
//		})
//	}
package testnet

import (
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

const (
	stageVariable  = "JAIL_TESTNET_STAGE"
	folderVariable = "JAIL_TESTNET_FOLDER"
	resolver       = "192.0.2.53"
)

// A Net is the network of one test. Its methods fail the test on an error.
type Net struct {
	t         *testing.T
	folder    string
	authority func() *authority

	mu      sync.Mutex
	names   map[string][]netip.Addr
	queries []string
}

// Run starts the test binary again in new net and mount namespaces, and calls
// test there, as the same user. What t did before Run is done again.
func Run(t *testing.T, test func(t *testing.T, n *Net)) {
	t.Helper()
	switch folder := os.Getenv(folderVariable); os.Getenv(stageVariable) {
	case "":
		reexecute(t)
	case "furnish":
		furnish(t, folder)
	default:
		n := &Net{t: t, folder: folder, names: map[string][]netip.Addr{}}
		n.authority = sync.OnceValue(n.newAuthority)
		n.serveNames()
		test(t, n)
	}
}

func reexecute(t *testing.T) {
	t.Helper()
	jailtest.Need(t, "ip")
	self, err := os.Executable()
	jailtest.Must(t, err)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=10m", "-test.run="+pattern)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, stageVariable+"=furnish", folderVariable+"="+jailtest.New(t).Root, "JAIL_TEST_BINARY="+jailtest.Binary(t))
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}
	}
	cmd.SysProcAttr = attr
	out, err := cmd.CombinedOutput()
	switch text := "\n\t| " + strings.ReplaceAll(strings.TrimSpace(string(out)), "\n", "\n\t| "); {
	case err == nil && strings.Contains(text, "--- SKIP: "+t.Name()+" "):
		t.Skip(text)
	case err != nil || !strings.Contains(text, "--- PASS: "+t.Name()+" "):
		t.Fatalf("in its own network: %v%s", err, text)
	default:
		t.Log(text)
	}
}

// furnish sets the namespaces up, and starts the test once more, without the
// capabilities that this took. It does not return.
func furnish(t *testing.T, folder string) {
	ip := exec.Command("ip", "-batch", "-")
	script := "link set lo up\nroute add local 0.0.0.0/0 dev lo\n"
	if HasIPv6() {
		script += "route add local ::/0 dev lo\n"
		jailtest.Must(t, os.WriteFile("/proc/sys/net/ipv6/ip_nonlocal_bind", []byte("1"), 0))
	}
	ip.Stdin = strings.NewReader(script)
	jailtest.Run(t, ip).OK(t)
	// These settings are the new namespace's own.
	jailtest.Must(t, os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0))

	jailtest.Must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	for name, text := range map[string]string{
		"resolv.conf":   "nameserver " + resolver + "\n",
		"hosts":         "127.0.0.1 localhost\n::1 localhost\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	} {
		jailtest.Must(t, os.WriteFile(folder+"/"+name, []byte(text), 0o644))
		if err := unix.Mount(folder+"/"+name, "/etc/"+name, "", unix.MS_BIND, ""); err != nil {
			jailtest.Lack(t, name, err.Error())
		}
	}

	runtime.LockOSThread()
	jailtest.Must(t, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
	jailtest.Must(t, os.Setenv(stageVariable, "run"))
	jailtest.Must(t, syscall.Exec(os.Args[0], os.Args, os.Environ()))
}

// HasIPv6 reports whether the kernel has IPv6.
func HasIPv6() bool {
	_, err := os.Stat("/proc/sys/net/ipv6")
	return err == nil
}

// SetFile rewrites the test's own /etc/hosts, /etc/resolv.conf or /etc/nsswitch.conf.
func (n *Net) SetFile(path, text string) {
	n.t.Helper()
	jailtest.Must(n.t, os.WriteFile(n.folder+strings.TrimPrefix(path, "/etc"), []byte(text), 0o644))
}
