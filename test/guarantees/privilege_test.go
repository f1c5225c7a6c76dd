//go:build linux

package guarantees_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

// eachABI is EachUser with a helper of the native ABI, then of the 32-bit one.
func eachABI(t *testing.T, test func(t *testing.T, w *jailtest.World, helper string)) {
	t.Helper()
	for abi, provide := range map[string]func(testing.TB) string{"native": jailtest.Helper, "32-bit": jailtest.Helper32} {
		t.Run(abi, func(t *testing.T) {
			helper := provide(t)
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) { test(t, w, helper) })
		})
	}
}

// checkFiltered shows that each call gets the filter's answer in a jail, and
// some other answer from the kernel itself, through both ABIs.
func checkFiltered(t *testing.T, refusals []refusal) {
	t.Helper()
	for _, r := range refusals {
		t.Run(r.name, func(t *testing.T) {
			eachABI(t, func(t *testing.T, w *jailtest.World, helper string) {
				argv := append([]string{helper}, r.action...)
				control := w.Run(argv...).OK(t)
				w.Jail(append(grant("--ro", helper, "--"), argv...)...).Expect(t, r.want)
				if control == unix.ErrnoName(r.want)+"\n" {
					jailtest.Lack(t, "unfiltered-calls", "the control also got "+control)
				}
			})
		})
	}
}

// Most arguments are invalid on purpose. The kernel rejects them before it asks
// for a capability, so the control does nothing and still differs from EPERM.
func TestPrivilegeRiskyCalls(t *testing.T) {
	const userModeOnly = "1"
	n := strconv.Itoa
	checkFiltered(t, []refusal{
		{"mount", do("call", "mount"), unix.EPERM},
		{"umount", do("call", "umount2", "0", "-1"), unix.EPERM},
		{"mount_setattr", do("call", "mount_setattr", "-1", "0", "-1"), unix.EPERM},
		{"open_tree", do("call", "open_tree", "-1", "0", "-1"), unix.EPERM},
		{"chroot", do("call", "chroot"), unix.EPERM},
		{"setns", do("call", "setns", "-1"), unix.EPERM},
		{"unshare", do("call", "unshare", n(unix.CLONE_NEWUSER)), unix.EPERM},
		{"clone", do("clone", n(unix.CLONE_NEWUSER)), unix.EPERM},
		{"clone3", do("call", "clone3"), unix.ENOSYS},
		{"bpf", do("call", "bpf", "-1"), unix.EPERM},
		{"keyctl", do("call", "keyctl", "-1"), unix.EPERM},
		{"add_key", do("call", "add_key"), unix.EPERM},
		{"request_key", do("call", "request_key"), unix.EPERM},
		{"io_uring", do("call", "io_uring_setup"), unix.EPERM},
		{"userfaultfd", do("call", "userfaultfd", userModeOnly), unix.EPERM},
		{"perf", do("call", "perf_event_open", "0", "0", "0", "0", "-1"), unix.EPERM},
		{"netlink", do("call", "socket", n(unix.AF_NETLINK), n(unix.SOCK_RAW), n(unix.NETLINK_GENERIC)), unix.EPERM},
	})
}

// statusField returns one line's value from the result of reading /proc/self/status.
func statusField(t *testing.T, r jailtest.Result, name string) string {
	t.Helper()
	_, rest, found := strings.Cut(r.Expect(t, 0), "\n"+name+":\t")
	if !found {
		t.Fatalf("no %s: %v", name, r)
	}
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

const noCapability = "0000000000000000"

func TestPrivilegeNoCapability(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		if statusField(t, w.Try("read", "/proc/self/status"), "CapBnd") == noCapability {
			t.Fatal("the control has nothing to lose")
		}
		r := w.TryIn(grant(), "read", "/proc/self/status")
		for _, set := range []string{"CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"} {
			equal(t, set, statusField(t, r, set), noCapability)
		}
		equal(t, "NoNewPrivs", statusField(t, r, "NoNewPrivs"), "1")
		equal(t, "Seccomp", statusField(t, r, "Seccomp"), strconv.Itoa(unix.SECCOMP_MODE_FILTER))
		equal(t, "uid", strings.Fields(statusField(t, r, "Uid"))[0], strconv.Itoa(w.UID))
	})
}

func TestPrivilegeRootCannotOverrideModes(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		file := w.Write("locked", secret)
		if w.UID == 0 {
			jailtest.Must(t, os.Chmod(file, 0))
		}
		w.Try("read", file).Expect(t, 0)
		jailtest.Must(t, os.Chmod(file, 0))
		w.TryIn(grant(), "read", file).Expect(t, unix.EACCES)
	})
}

// The program belongs to a made-up account that owns nothing else, so the
// control gains an identity and no power.
func TestPrivilegeSetuidPrograms(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can make a program that is setuid to someone else")
	}
	const owner = 54321
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		program := w.Write(filepath.Base(jailtest.Helper(t)), w.Read(jailtest.Helper(t)))
		jailtest.Must(t, os.Chown(program, owner, owner))
		jailtest.Must(t, os.Chmod(program, 0o755|os.ModeSetuid))
		effective := func(r jailtest.Result) string { return strings.Fields(statusField(t, r, "Uid"))[1] }

		if effective(w.Run(program, "read", "/proc/self/status")) != strconv.Itoa(owner) {
			jailtest.Lack(t, "setuid", "the bit has no effect in "+w.Root)
		}
		equal(t, "the effective uid", effective(w.Jail(grant("--", program, "read", "/proc/self/status")...)), strconv.Itoa(w.UID))
	})
}

func TestPrivilegeOnlyHarmlessDevices(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		const harmless = "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero"
		if w.Try("list", "/dev").Expect(t, 0) == harmless {
			t.Fatal("the control has no other device")
		}
		names := w.TryIn(grant(), "list", "/dev").Expect(t, 0)
		if rest, ok := strings.CutPrefix(names, "core "); ok && strings.Contains(os.Getenv("JAIL_TEST_FLAGS"), "crun") {
			// crun adds a link to /proc/kcore, which takes a capability to open.
			w.TryIn(grant(), "read", "/dev/core").Expect(t, unix.EACCES, unix.EPERM, unix.ENOENT)
			names = rest
		}
		equal(t, "/dev", names, harmless)

		// A terminal of the host's is open meanwhile, and must not be listed.
		cmd := w.TryInCommand(grant(), "list", "/dev/pts")
		r, _ := runOnTerminal(t, w, cmd)
		equal(t, "/dev/pts", r.Expect(t, 0), "ptmx")
	})
}
