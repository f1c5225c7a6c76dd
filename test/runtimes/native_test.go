//go:build linux && heavy

// Package runtimes tests --runtime and policy --oci against real OCI runtimes.
package runtimes

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/proctree"
)

func TestMain(m *testing.M) { jailtest.Main(m) }

const runc = "/usr/sbin/runc"

// notThroughARuntime names the tests of the guarantees that are left out.
const notThroughARuntime = "Landlock|MissingLayer|SocketFilesInsideAGrant|AbstractSockets" + // need Landlock, or turn namespaces off
	"|KillZero/on_a_terminal|StillTakesCommits|RedirectedOutput" + // expect no notice on stderr
	"|EachMoment" // launches hundreds of jails

// notThroughRunc adds those that expect the caller's uid, which only crun keeps.
const notThroughRunc = notThroughARuntime + "|NoCapability/user|SetuidPrograms/user"

func TestGuaranteesThroughRunc(t *testing.T) {
	t.Parallel()
	jailtest.Need(t, runc)
	cmd := exec.Command("go", "test", "-count=1", "../guarantees", "-rapid.checks", "10", "-skip", notThroughRunc)
	cmd.Env = append(os.Environ(), "JAIL_TEST_BINARY="+jailtest.Binary(t), "JAIL_TEST_FLAGS=--runtime "+runc)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func eachRuntime(t *testing.T, test func(t *testing.T, w *jailtest.World, flags []string)) {
	for name, program := range map[string]string{"runc": runc, "runsc": "runsc"} {
		t.Run(name, func(t *testing.T) {
			jailtest.Need(t, program, "/bin/busybox", "curl")
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) { test(t, w, []string{"--rw", ".", "--runtime", program}) })
		})
	}
}

func expect(t *testing.T, r jailtest.Result, status int, stdout string) {
	t.Helper()
	if r.Status != status || r.Stdout != stdout {
		t.Errorf("want status %d and %q: %v", status, stdout, r)
	}
}

func TestARunIsLikeAnyOther(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
	defer server.Close()
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	eachRuntime(t, func(t *testing.T, w *jailtest.World, flags []string) {
		run := func(args ...string) jailtest.Result { return w.Jail(slices.Concat(flags, args)...) }
		w.Write(".env", "secret")
		outside := w.Write(w.Outside+"/file", "outside")
		cmd := w.JailCommand(append(flags, "--", "sh", "-c", "cat - .env "+outside+" >file; cat file; echo >.env || exit 3")...)
		cmd.Stdin = strings.NewReader("in")
		expect(t, jailtest.Run(t, cmd), 3, "in")
		if w.Read("file") != "in" || w.Read(".env") != "secret" {
			t.Error("the grant does not hold what it should")
		}
		expect(t, run("--", "nothing"), 127, "")
		expect(t, run("--", "./file"), 126, "")
		expect(t, run("--", "sh", "-c", "kill -USR1 $$"), 128+int(syscall.SIGUSR1), "")
		expect(t, run("--timeout", "3s", "--", "sleep", "1000"), 124, "")
		const cannotConnect = 7
		expect(t, run("--", "curl", "-s", server.URL), cannotConnect, "")
		expect(t, run("--host-port", port, "--", "curl", "-s", server.URL), 0, "served")

		jailtest.Must(t, os.Chmod(w.Write(w.Outside+"/image/bin/ls", w.Read("/bin/busybox")), 0o755))
		expect(t, run("--rootfs", w.Outside+"/image", "--", "ls", "/bin"), 0, "ls\n")
	})
}

func TestSignalsAndAFailureMidway(t *testing.T) {
	eachRuntime(t, func(t *testing.T, w *jailtest.World, flags []string) {
		start := func() (*exec.Cmd, *strings.Builder) {
			cmd := w.JailCommand(append(flags, "--", "sh", "-c", "trap 'exit 9' TERM; echo ready; sleep 1000 & wait")...)
			stderr := new(strings.Builder)
			cmd.Stderr = stderr
			stdout, err := cmd.StdoutPipe()
			jailtest.Must(t, err)
			jailtest.Must(t, cmd.Start())
			_, err = bufio.NewReader(stdout).ReadString('\n')
			jailtest.Must(t, err)
			return cmd, stderr
		}
		defer jailtest.Freeze(t, w.Root)()
		cmd, stderr := start()
		jailtest.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		if status := jailtest.Wait(t, cmd); status != 9 {
			t.Errorf("after SIGTERM the status is %d: %s", status, stderr)
		}

		cmd, stderr = start()
		tree := proctree.Beneath(cmd.Process.Pid)
		for _, p := range tree {
			if args, _ := os.ReadFile("/proc/" + strconv.Itoa(p.PID) + "/cmdline"); strings.Contains(string(args), "\x00run\x00") {
				_ = syscall.Kill(p.PID, syscall.SIGKILL) // there may be two, of which one takes the other along
			}
		}
		if status := jailtest.Wait(t, cmd); status != 125 || !strings.Contains(stderr.String(), "failed: it was ended by SIGKILL") {
			t.Errorf("after the runtime's death the status is %d: %s", status, stderr)
		}
		for _, p := range tree {
			if syscall.Kill(p.PID, 0) == nil {
				t.Errorf("process %d is left", p.PID)
			}
		}
	})
}

func TestStreamsThatAreFiles(t *testing.T) {
	eachRuntime(t, func(t *testing.T, w *jailtest.World, flags []string) {
		const script = `{ echo first; "$@" -- sh -c 'echo out; echo gone >/dev/null && echo err >&2'; echo last; } >../outside/log 2>&1`
		jailtest.Run(t, w.Command(append([]string{"sh", "-c", script, "sh"}, jailtest.JailArgv(t, flags...)...)...)).OK(t)
		if log := w.Read(w.Outside + "/log"); !strings.HasPrefix(log, "first\njail: ") || !strings.HasSuffix(log, "\nout\nerr\nlast\n") {
			t.Errorf("the log holds %q", log)
		}
	})
}

func TestTheUmaskCarriesOver(t *testing.T) {
	eachRuntime(t, func(t *testing.T, w *jailtest.World, flags []string) {
		const script = `umask 077; "$@" -- sh -c 'echo >made' && stat -c %a made`
		expect(t, w.Run(append([]string{"sh", "-c", script, "sh"}, jailtest.JailArgv(t, flags...)...)...), 0, "600\n")
	})
}
