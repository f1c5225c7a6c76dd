//go:build linux

package proctree_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/proctree"
	"golang.org/x/sys/unix"
)

// A family is a shell that leads a session, with a child in another session, an
// orphan in its own, and a grandchild whose name looks like the fields of
// /proc/PID/stat. Each lives until the test closes their input.
type family struct {
	root    int
	members []int
	output  *os.File // held by the members, and not by the root
}

func newFamily(t *testing.T) family {
	t.Helper()
	cmd := exec.Command("sh", "-c", `exec 3<&0
		ln -s "$(command -v sh)" 'a) S 1 1 1 (b'
		member='echo $$; read -r line <&3'
		setsid sh -c "$member" &
		(sh -c "$member" &)
		sh -c './a* -c "$0" & eval "$0"' "$member" &
		exec >&-; read -r line`)
	cmd.Dir, cmd.SysProcAttr = t.TempDir(), &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	jailtest.Must(t, err)
	r, w, err := os.Pipe()
	jailtest.Must(t, err)
	cmd.Stdout = w
	jailtest.Must(t, cmd.Start())
	t.Cleanup(func() { input.Close(); r.Close(); _ = cmd.Process.Kill(); _ = cmd.Wait() })
	jailtest.Must(t, w.Close())
	jailtest.Must(t, r.SetReadDeadline(time.Now().Add(jailtest.Patience)))

	f := family{cmd.Process.Pid, make([]int, 4), r}
	for i := range f.members {
		_, err := fmt.Fscanln(r, &f.members[i])
		jailtest.Must(t, err)
	}
	slices.Sort(f.members)
	return f
}

func beneath(root int) []int {
	var pids []int
	for _, p := range proctree.Beneath(root) {
		pids = append(pids, p.PID)
	}
	slices.Sort(pids)
	return pids
}

func TestBeneath(t *testing.T) {
	f, stranger := newFamily(t), newFamily(t)
	if got := beneath(f.root); !slices.Equal(got, f.members) {
		t.Errorf("got %v, want %v and none of %v", got, f.members, stranger.members)
	}
}

func TestNoSuchRoot(t *testing.T) {
	const beyondEveryPID = 1 << 30
	if len(proctree.Beneath(beyondEveryPID)) > 0 {
		t.Error("found a process that cannot exist")
	}
}

func TestSignal(t *testing.T) {
	for _, sig := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		f, stranger := newFamily(t), newFamily(t)
		if !proctree.Signal(f.root, sig) {
			t.Fatal("there is no /proc to look in")
		}
		// For SIGKILL the root is left stopped, perhaps before it has closed its output.
		jailtest.Must(t, unix.Kill(f.root, unix.SIGCONT))
		if _, err := io.ReadAll(f.output); err != nil {
			t.Fatalf("%v left survivors: %v", sig, err)
		}
		if pid, err := unix.Wait4(f.root, nil, unix.WNOHANG, nil); pid != 0 {
			t.Errorf("%v ended the root (%v)", sig, err)
		}
		if got := beneath(stranger.root); !slices.Equal(got, stranger.members) {
			t.Errorf("%v left %v of the strangers %v", sig, got, stranger.members)
		}
	}
}
