//go:build linux

package nsexec

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"golang.org/x/sys/unix"
)

func startStage(t *testing.T, isolation Isolation) *Jail {
	t.Helper()
	j, err := Start(isolation)
	jailtest.Must(t, err)
	t.Cleanup(func() {
		_, err := j.Close()
		jailtest.Must(t, err)
	})
	return j
}

// Go does not document that CLONE_VM|CLONE_VFORK may be added to CLONE_NEWUSER.
// A fork write-protects every page of the parent's, so the next write to each
// faults. A vfork leaves them alone, and that tells the two apart with no clock.
func TestStartDoesNotCopyTheHostsPageTables(t *testing.T) {
	const pages = 4096
	size := os.Getpagesize()
	heap, err := unix.Mmap(-1, 0, pages*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	jailtest.Must(t, err)
	defer func() { jailtest.Must(t, unix.Munmap(heap)) }()
	_ = unix.Madvise(heap, unix.MADV_NOHUGEPAGE) // fails only where there are none

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	faultsOfWriting := func() int {
		var before, after unix.Rusage
		jailtest.Must(t, unix.Getrusage(unix.RUSAGE_THREAD, &before))
		for page := range pages {
			heap[page*size]++
		}
		jailtest.Must(t, unix.Getrusage(unix.RUSAGE_THREAD, &after))
		return int(after.Minflt - before.Minflt)
	}
	faultsOfWriting()

	startStage(t, Full)
	if faults := faultsOfWriting(); faults > pages/2 {
		t.Errorf("%d of %d pages faulted after a start, so it forked", faults, pages)
	}

	pid, err := syscall.ForkExec("/bin/sh", []string{"sh", "-c", ":"}, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}})
	jailtest.Must(t, err)
	_, err = unix.Wait4(pid, nil, 0, nil)
	jailtest.Must(t, err)
	if faults := faultsOfWriting(); faults < pages {
		t.Errorf("only %d of %d pages faulted after a plain CLONE_NEWUSER: has Go stopped forking for it?", faults, pages)
	}
}

func TestPreloadReachesTheCommandButNotTheStage(t *testing.T) {
	const preload = "LD_PRELOAD=/no/such/library.so"
	t.Setenv("LD_PRELOAD", "/no/such/host-library.so")
	t.Setenv("API_TOKEN", "made-up")
	j := startStage(t, None)

	// Only root can read this once the stage has stopped being dumpable.
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", j.pid))
	if !errors.Is(err, os.ErrPermission) {
		jailtest.Must(t, err)
	}
	if env := string(environ) + strings.Join(StageEnv(), " "); strings.Contains(env, "LD_PRELOAD") || strings.Contains(env, "API_TOKEN") {
		t.Errorf("the stage's environment is %q", env)
	}

	r, w, err := os.Pipe()
	jailtest.Must(t, err)
	defer r.Close()
	jailtest.Must(t, j.SetUp(Plan{}, nil))
	p, err := j.Spawn(Command{Args: []string{"/usr/bin/env"}, Env: []string{preload}, Dir: "/", Files: []int{NoFile, int(w.Fd()), NoFile}})
	jailtest.Must(t, errors.Join(err, w.Close()))
	out, errRead := io.ReadAll(r)
	_, err = p.Wait()
	jailtest.Must(t, errors.Join(errRead, err))
	if string(out) != preload+"\n" {
		t.Errorf("the command's environment is %q", out)
	}
	// A dynamic loader would have complained here of either library.
	if log, err := os.ReadFile(fmt.Sprint("/proc/self/fd/", j.log)); err != nil || len(log) > 0 {
		t.Errorf("the stage printed %q, %v", log, err)
	}
}

func TestNothingSpawnsUnlessSetUpSucceeded(t *testing.T) {
	dir := t.TempDir()
	defer jailtest.Freeze(t, dir)()
	touch := Command{Args: []string{"/bin/sh", "-c", ": >ran"}, Dir: dir, Files: []int{NoFile, NoFile, NoFile}}
	for _, plan := range []*Plan{nil, {Temporary: dir + "/missing/scratch"}} {
		j, err := Start(None)
		jailtest.Must(t, err)
		if plan != nil && j.SetUp(*plan, nil) == nil {
			t.Errorf("%+v was set up", plan)
		}
		if _, err := j.Spawn(touch); err == nil {
			t.Errorf("a command started under %+v", plan)
		}
		_, _ = j.Close() // the stage may have ended already
	}
}
