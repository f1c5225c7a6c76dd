//go:build linux

// Package guest boots Debian's kernels under QEMU, for tests that need another
// kernel, or that change sysctls and cgroups.
//
//	g := guest.Boot(t, guest.Config{
//		Kernel: guest.Linux61,
//		Files:  map[string]string{"jail": guest.Build(t, "amd64", "cmd/jail")},
//	})
//	g.Root(t, "sysctl -w user.max_net_namespaces=0").OK(t)
//	result := g.User(t, "jail --rw . -- true")
//
// A guest has busybox, the overlay module, cgroup v2 at /sys/fs/cgroup, a
// loopback interface and no other. It is emulated, so it needs no privilege.
package guest

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
)

// patience bounds a boot and each script, on however loaded a machine.
const patience = 15 * time.Minute

// A Config describes a guest. Only Kernel is required.
type Config struct {
	Kernel Kernel
	// BootArgs are added to the kernel's command line.
	BootArgs string
	// Files maps paths in the guest to files of the host. A bare name goes on
	// PATH. Programs must be static.
	Files map[string]string
	// CPUs is 1 if zero.
	CPUs int
	// Disk puts /home and /var/tmp on ext4. Everything else is on a tmpfs.
	Disk bool
	// StayOnInitramfs leaves out the switch to that tmpfs.
	StayOnInitramfs bool
	// Share is a host folder to offer over 9p, with the tag "share".
	Share string
}

// A Guest is a running machine. It runs one script at a time.
type Guest struct {
	input   io.Writer
	replies chan string // closed when the machine has stopped

	mu      sync.Mutex
	console strings.Builder // all other output
}

// Boot starts a guest that lasts until the test ends.
func Boot(t testing.TB, c Config) *Guest {
	t.Helper()
	cmd := command(t, c)
	input, err := cmd.StdinPipe()
	jailtest.Must(t, err)
	output, err := cmd.StdoutPipe()
	jailtest.Must(t, err)
	cmd.Stderr = cmd.Stdout
	// A test binary that times out runs no clean-up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	jailtest.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	g := &Guest{input: input, replies: make(chan string, 1)}
	go g.listen(output)
	g.await(t, "the boot")
	return g
}

func command(t testing.TB, c Config) *exec.Cmd {
	t.Helper()
	qemu, args, console := c.Kernel.machine()
	jailtest.Need(t, qemu)
	image, modules, busybox := c.Kernel.fetch(t)
	archive, err := makeInitramfs(c, busybox, modules)
	jailtest.Must(t, err)
	dir := t.TempDir()
	jailtest.Must(t, os.WriteFile(filepath.Join(dir, "initramfs"), archive, 0o600))

	args = append(args, "-accel", "tcg", "-m", "1024", "-smp", strconv.Itoa(max(c.CPUs, 1)),
		"-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
		"-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
		"-kernel", image, "-initrd", "initramfs",
		// The timer check fails at random when the emulator is kept waiting. The
		// words after it spare the emulator work that no test can observe.
		"-append", "console="+console+" loglevel=1 panic=-1 no_timer_check cryptomgr.notests mitigations=off init_on_alloc=0 "+c.BootArgs)
	if c.Disk {
		makeDisk(t, filepath.Join(dir, "disk"))
		args = append(args, "-drive", "file=disk,format=raw,if=none,id=disk,cache=unsafe", "-device", "nvme,drive=disk,serial=1")
	}
	if c.Share != "" {
		args = append(args, "-virtfs", "local,mount_tag=share,security_model=mapped-file,path="+strings.ReplaceAll(c.Share, ",", ",,"))
	}
	cmd := exec.Command(qemu, args...)
	cmd.Dir = dir
	return cmd
}

func makeDisk(t testing.TB, path string) {
	t.Helper()
	const mke2fs = "/sbin/mke2fs" // not on an ordinary user's PATH
	jailtest.Need(t, mke2fs)
	if out, err := exec.Command(mke2fs, "-q", "-t", "ext4", path, "512M").CombinedOutput(); err != nil {
		t.Fatalf("mke2fs: %v\n%s", err, out)
	}
}

func (g *Guest) listen(output io.Reader) {
	defer close(g.replies)
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		if _, reply, ok := strings.Cut(line, "@guest "); ok && err == nil {
			g.replies <- strings.TrimSpace(reply)
			continue
		}
		g.mu.Lock()
		g.console.WriteString(line)
		g.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (g *Guest) await(t testing.TB, what string) string {
	t.Helper()
	problem := "the guest stopped during"
	select {
	case reply, ok := <-g.replies:
		if ok {
			return reply
		}
	case <-time.After(patience):
		problem = "gave up waiting for"
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	t.Fatalf("%s %s\nconsole:\n%s", problem, what, &g.console)
	return ""
}

// Root runs a shell script as root, in /root.
func (g *Guest) Root(t testing.TB, script string) Result {
	t.Helper()
	return g.run(t, "root", script)
}

// User runs a shell script as "user", whose ids are 1000, in /home/user.
func (g *Guest) User(t testing.TB, script string) Result {
	t.Helper()
	return g.run(t, "user", script)
}

func (g *Guest) run(t testing.TB, user, script string) Result {
	t.Helper()
	_, err := fmt.Fprintln(g.input, user, base64.StdEncoding.EncodeToString([]byte(script)))
	jailtest.Must(t, err)
	reply := g.await(t, script)
	fields := strings.Split(reply, ",")
	if len(fields) != 3 {
		t.Fatalf("garbled reply from the guest: %q", reply)
	}
	status, err := strconv.Atoi(fields[0])
	jailtest.Must(t, err)
	stdout, err := base64.StdEncoding.DecodeString(fields[1])
	jailtest.Must(t, err)
	stderr, err := base64.StdEncoding.DecodeString(fields[2])
	jailtest.Must(t, err)
	return Result{Script: script, Stdout: string(stdout), Stderr: string(stderr), Status: status}
}

// A Result is how a script ended.
type Result struct {
	Script         string
	Stdout, Stderr string
	Status         int
}

func (r Result) String() string {
	return fmt.Sprintf("%s\nstatus %d\nstdout:\n%s\nstderr:\n%s", r.Script, r.Status, r.Stdout, r.Stderr)
}

// OK fails the test unless the script succeeded, and returns its stdout.
func (r Result) OK(t testing.TB) string {
	t.Helper()
	if r.Status != 0 {
		t.Fatal(r)
	}
	return r.Stdout
}
