//go:build linux && (amd64 || arm64)

package seccomp

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// An attempt is a system call and the errno that a filter gives it, or zero if
// the kernel is to answer. Each has an argument that the kernel rejects, or acts
// on the caller alone, so it is harmless unconfined.
type attempt struct {
	filter Filter
	call   string
	args   []int64
	want   unix.Errno
}

const (
	garbage = 0x5eadbeef << 32 // the kernel ignores this half of an int
	badType = unix.SOCK_STREAM | 0x100
)

var attempts = []attempt{
	{Default, "getpid", nil, 0},
	{Default, "ptrace", []int64{unix.PTRACE_CONT, -1}, 0},
	{Default, "shmdt", []int64{1}, 0},
	{Default, "mount", nil, unix.EPERM},
	{Default, "umount2", []int64{0, -1}, unix.EPERM},
	{Default, "open_tree", []int64{-1}, unix.EPERM},
	{Default, "chroot", nil, unix.EPERM},
	{Default, "setns", []int64{-1}, unix.EPERM},
	{Default, "bpf", []int64{0, 0, 8}, unix.EPERM},
	{Default, "keyctl", []int64{-1}, unix.EPERM},
	{Default, "add_key", nil, unix.EPERM},
	{Default, "io_uring_enter", []int64{-1}, unix.EPERM},
	{Default, "userfaultfd", []int64{-1}, unix.EPERM},
	{Default, "perf_event_open", []int64{0, 0, 0, 0, -1}, unix.EPERM},

	{Default, "clone3", nil, unix.ENOSYS},
	{Default, "clone", []int64{unix.CLONE_SIGHAND}, 0},
	{Default, "clone", []int64{unix.CLONE_NEWUSER | unix.CLONE_FS}, unix.EPERM},
	{Default, "clone", []int64{garbage | unix.CLONE_NEWNS | unix.CLONE_FS}, unix.EPERM},
	{Default, "unshare", []int64{unix.CLONE_FS}, 0},
	{Default, "unshare", []int64{unix.CLONE_NEWUSER}, unix.EPERM},
	{Default, "unshare", []int64{unix.CLONE_NEWNET | unix.CLONE_VM}, unix.EPERM},

	{Default, "ioctl", []int64{-1, unix.TCGETS}, 0},
	{Default, "ioctl", []int64{-1, garbage | unix.TCGETS}, 0},
	{Default, "ioctl", []int64{-1, unix.TIOCSTI}, unix.EPERM},
	{Default, "ioctl", []int64{-1, garbage | unix.TIOCSTI}, unix.EPERM},
	{Default, "ioctl", []int64{-1, unix.TIOCLINUX}, unix.EPERM},
	{Default, "ioctl", []int64{-1, garbage | unix.TIOCLINUX}, unix.EPERM},
	{Default, "ioctl", []int64{-1, unix.TIOCCONS}, unix.EPERM},
	{Default, "ioctl", []int64{-1, unix.TIOCSETD}, unix.EPERM},

	{Default, "socket", []int64{unix.AF_UNIX, unix.SOCK_STREAM}, 0},
	{Default, "socket", []int64{unix.AF_INET, unix.SOCK_STREAM | unix.SOCK_CLOEXEC}, 0},
	{Default, "socket", []int64{unix.AF_INET6, unix.SOCK_DGRAM}, 0},
	{Default, "socket", []int64{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE}, 0},
	{Default, "socket", []int64{unix.AF_NETLINK, badType, unix.NETLINK_NETFILTER}, unix.EPERM},
	{Default, "socket", []int64{unix.AF_INET, unix.SOCK_PACKET | 0x100}, unix.EPERM},
	{Default, "socket", []int64{unix.AF_PACKET, badType}, unix.EPERM},
	{Default, "socket", []int64{unix.AF_ALG, badType}, unix.EPERM},
	{Default, "socket", []int64{unix.AF_VSOCK, badType}, unix.EPERM},
	{Default, "socket", []int64{garbage | unix.AF_VSOCK, badType}, unix.EPERM},
	{Default, "socketpair", []int64{unix.AF_UNIX, unix.SOCK_DGRAM}, 0},
	{Default, "socketpair", []int64{unix.AF_TIPC, badType}, unix.EPERM},

	{Default, "personality", []int64{-1}, 0},
	{Default, "personality", []int64{addrNoRandomize}, 0},
	{Default, "personality", []int64{readImpliesExec}, unix.EPERM},

	{NoAsyncSignals, "fcntl", []int64{-1, unix.F_SETFL, unix.O_NONBLOCK}, 0},
	{NoAsyncSignals, "fcntl", []int64{-1, garbage | unix.F_SETFL, unix.O_NONBLOCK | unix.O_ASYNC}, unix.EPERM},
	{NoAsyncSignals, "ioctl", []int64{-1, garbage | fioasync}, unix.EPERM},

	{NoInternet, "socket", []int64{unix.AF_UNIX, unix.SOCK_STREAM}, 0},
	{NoInternet, "socket", []int64{garbage | unix.AF_INET, unix.SOCK_STREAM}, unix.EPERM},
	{NoInternet, "socket", []int64{unix.AF_INET6, unix.SOCK_DGRAM}, unix.EPERM},

	{NoLocalSockets, "socket", []int64{unix.AF_INET, unix.SOCK_STREAM}, 0},
	{NoLocalSockets, "socket", []int64{garbage | unix.AF_UNIX, unix.SOCK_STREAM}, unix.EPERM},
	{NoLocalSockets, "socketpair", []int64{unix.AF_UNIX, unix.SOCK_STREAM}, 0},
	{NoLocalSockets, "socketpair", []int64{unix.AF_UNIX, unix.SOCK_SEQPACKET}, 0},
	{NoLocalSockets, "socketpair", []int64{unix.AF_UNIX, unix.SOCK_DGRAM | unix.SOCK_CLOEXEC}, unix.EPERM},
	{NoLocalSockets, "socketpair", []int64{unix.AF_UNIX, unix.SOCK_RAW}, unix.EPERM},

	{NoSharedIPC, "shmdt", []int64{1}, unix.EPERM},
	{NoSharedIPC, "mq_unlink", nil, unix.EPERM},
}

var multiplexedAttempts = []attempt{
	{Default, "socketcall", []int64{socketcallSocket}, unix.EPERM},
	{Default, "socketcall", []int64{socketcallSocketpair}, unix.EPERM},
	{Default, "socketcall", []int64{3}, 0}, // connect
	{NoInternet, "socketcall", []int64{socketcallSocket}, unix.EPERM},
	{NoLocalSockets, "socketcall", []int64{socketcallSocketpair}, unix.EPERM},
	{Default, "ipc", []int64{22}, 0}, // shmdt
	{NoSharedIPC, "ipc", []int64{1<<16 | 22}, unix.EPERM},
}

func TestKernel(t *testing.T) {
	try := buildTry(t, runtime.GOARCH)
	checkAttempts(t, try, attempts)
	if runtime.GOARCH != "amd64" {
		return
	}
	t.Run("x32 is killed", func(t *testing.T) {
		errnoOf(t, "", try, "x32_getpid")
		for _, filter := range Filters() {
			cmd := exec.Command(try, "x32_getpid")
			cmd.Dir = t.TempDir() // for a core dump
			if err := confined(filter.Program(), cmd.Run); err == nil || !strings.Contains(err.Error(), unix.SIGSYS.String()) {
				t.Errorf("%s: got %v, want death by SIGSYS", filter, err)
			}
		}
	})
}

func TestKernelI386(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only x86-64 runs i386 programs")
	}
	try := buildTry(t, "386")
	if err := exec.Command(try, "getpid").Run(); err != nil {
		lacks(t, "support for i386 programs: %v", err)
	}
	checkAttempts(t, try, attempts)
	checkAttempts(t, try, multiplexedAttempts)
}

func checkAttempts(t *testing.T, try string, attempts []attempt) {
	for _, a := range attempts {
		t.Run(fmt.Sprintf("%s/%s%x", a.filter, a.call, a.args), func(t *testing.T) {
			control := errnoOf(t, "", try, a.call, a.args...)
			want := a.want
			switch want {
			case 0:
				want = control
			case control:
				lacks(t, "a control: unconfined, the call also fails with %v", control)
			}
			if got := errnoOf(t, a.filter.Program(), try, a.call, a.args...); got != want {
				t.Errorf("got %q, want %q; unconfined it is %q", got, want, control)
			}
		})
	}
}

func TestStrictestFilterWins(t *testing.T) {
	err := confined(NoInternet.Program(), func() error {
		if err := Default.Program().Install(); err != nil {
			t.Error(err)
		}
		_, err := unix.Socket(unix.AF_INET, badType, 0)
		return err
	})
	if !errors.Is(err, unix.EPERM) {
		t.Errorf("got %v, want EPERM", err)
	}
	if _, err := unix.Socket(unix.AF_INET, badType, 0); !errors.Is(err, unix.EINVAL) {
		t.Errorf("another thread got %v, want the kernel's EINVAL", err)
	}
}

func TestInstallRejectsJunk(t *testing.T) {
	// The length of the last would wrap round to 1 in the kernel's 16 bits.
	for _, p := range []Program{"", "junk", "junkjunk", Program(strings.Repeat(string(assemble(permit)), 1<<16+1))} {
		if err := confined("", p.Install); err == nil {
			t.Errorf("installed %d bytes of junk", len(p))
		}
	}
}

func TestParseAgreesWithKernel(t *testing.T) {
	for op := range uint16(0x101) {
		for _, k := range []uint32{0, 1, 4, 15, 16, 31, 32, 60, 64} {
			// The first return keeps the rest from running.
			for _, p := range []Program{
				assemble(permit, instruction{op: op, k: k}, permit, permit),
				assemble(permit, instruction{op: opStore, k: 4}, instruction{op: op, k: k, ifTrue: 1}, permit, permit),
			} {
				_, ours := Parse([]byte(p))
				if kernels := confined("", p.Install); (ours == nil) != (kernels == nil) {
					t.Errorf("opcode %#x, constant %d: Parse says %v, the kernel %v", op, k, ours, kernels)
				}
			}
		}
	}
}

// confined runs f on a thread of its own, under p unless that is empty.
func confined(p Program, f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if err == nil && p != "" {
			err = p.Install()
		}
		if err == nil {
			err = f()
		}
		result <- err
	}()
	return <-result
}

func output(t *testing.T, p Program, cmd *exec.Cmd) string {
	t.Helper()
	var out []byte
	err := confined(p, func() (err error) {
		out, err = cmd.CombinedOutput()
		return err
	})
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func errnoOf(t *testing.T, p Program, try, call string, args ...int64) unix.Errno {
	t.Helper()
	cmd := exec.Command(try, call)
	for _, a := range args {
		cmd.Args = append(cmd.Args, strconv.FormatInt(a, 10))
	}
	errno, err := strconv.Atoi(output(t, p, cmd))
	if err != nil {
		t.Fatal(err)
	}
	return unix.Errno(errno)
}

func buildTry(t *testing.T, goarch string) string {
	t.Helper()
	try := filepath.Join(t.TempDir(), "try")
	cmd := exec.Command(need(t, "go"), "build", "-buildvcs=false", "-o", try, "./testdata/try")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+goarch)
	output(t, "", cmd)
	return try
}

func need(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		lacks(t, "%s", program)
	}
	return path
}

func lacks(t *testing.T, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("this machine lacks "+format, args...)
	}
	t.Skipf("this machine lacks "+format, args...)
}

func TestAllows(t *testing.T) {
	p := Default.Program()
	for _, tt := range []struct {
		name      string
		got, want bool
	}{
		{"read", p.Allows(unix.SYS_READ), true},
		{"mount", p.Allows(unix.SYS_MOUNT), false},
		{"clone3", p.Allows(unix.SYS_CLONE3), false},
		{"TCGETS", p.Allows(unix.SYS_IOCTL, 0, unix.TCGETS), true},
		{"TIOCSTI", p.Allows(unix.SYS_IOCTL, 0, garbage|unix.TIOCSTI), false},
		{"seven arguments", p.Allows(unix.SYS_READ, 1, 2, 3, 4, 5, 6, 7), true},
		{"unknown filter", Filter("other").Program().Allows(unix.SYS_READ), false},
	} {
		if tt.got != tt.want {
			t.Errorf("%s: got %t, want %t", tt.name, tt.got, tt.want)
		}
	}
}
