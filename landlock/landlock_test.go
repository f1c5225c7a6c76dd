//go:build linux

package landlock

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"golang.org/x/sys/unix"
)

// The main thread stays with the main goroutine, so no test restricts it. Go
// ends any other locked thread along with its goroutine.
func init() { runtime.LockOSThread() }

// The numbers are those of the kernel's linux/landlock.h.
func TestKnown(t *testing.T) {
	for abi, want := range map[int][2]uint64{
		1: {0, 0},
		2: {0x3fff, 0},
		3: {0x7fff, 0},
		4: {0x7fff, 0},
		5: {0xffff, 0},
		6: {0xffff, 3},
		8: {0xffff, 3},
		9: {0x1ffff, 3},
	} {
		if rights, scopes := known(abi); [2]uint64{rights, scopes} != want {
			t.Errorf("ABI %d has %#x and %#x, want %#x", abi, rights, scopes, want)
		}
	}
}

func needABI(t *testing.T, least int) int {
	t.Helper()
	abi, err := ABI()
	if err != nil || abi < least {
		jailtest.Lack(t, "landlock", "its Landlock is off or too old")
	}
	return abi
}

// confined returns what action gives on a thread that is bound by the rules.
func confined(t *testing.T, scopeReads bool, rules map[string]Access, action func() error) error {
	t.Helper()
	ruleset, err := NewRuleset(scopeReads)
	jailtest.Must(t, err)
	for path, access := range rules {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		jailtest.Must(t, err)
		jailtest.Must(t, errors.Join(ruleset.Allow(fd, access), unix.Close(fd)))
	}
	outcome := make(chan error)
	go func() {
		defer close(outcome)
		runtime.LockOSThread()
		if err = errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), ruleset.Enforce()); err == nil {
			outcome <- action()
		}
	}()
	result := <-outcome
	jailtest.Must(t, err)
	return result
}

func opens(path string, flags int) error {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func TestAccess(t *testing.T) {
	abi := needABI(t, MinABI)
	kinds := map[string]Access{"none": 0, "List": List, "Read": Read, "Modify": Modify, "Write": Write, "Device": Device}
	for _, c := range []struct {
		name      string
		abi       int
		action    func(dir string) error
		allowedBy []string
	}{
		{"list", MinABI, func(dir string) error { return opens(dir, unix.O_RDONLY) }, []string{"List", "Read"}},
		{"read", MinABI, func(dir string) error { return opens(dir+"/file", unix.O_RDONLY) }, []string{"Read"}},
		{"write", MinABI, func(dir string) error { return opens(dir+"/file", unix.O_WRONLY) }, []string{"Modify", "Write", "Device"}},
		{"truncate", TruncateABI, func(dir string) error { return unix.Truncate(dir+"/file", 0) }, []string{"Modify", "Write", "Device"}},
		{"create", MinABI, func(dir string) error { return opens(dir+"/new", unix.O_WRONLY|unix.O_CREAT) }, []string{"Write"}},
		{"mkdir", MinABI, func(dir string) error { return unix.Mkdir(dir+"/new", 0o700) }, []string{"Write"}},
		{"mkfifo", MinABI, func(dir string) error { return unix.Mkfifo(dir+"/new", 0o600) }, []string{"Write"}},
		{"symlink", MinABI, func(dir string) error { return unix.Symlink("file", dir+"/new") }, []string{"Write"}},
		{"unlink", MinABI, func(dir string) error { return unix.Unlink(dir + "/file") }, []string{"Write"}},
		{"rmdir", MinABI, func(dir string) error { return unix.Rmdir(dir + "/sub") }, []string{"Write"}},
		{"move to another folder", MinABI, func(dir string) error { return unix.Rename(dir+"/file", dir+"/sub/file") }, []string{"Write"}},
	} {
		if abi < c.abi {
			continue
		}
		for kind, access := range kinds {
			dir := t.TempDir()
			jailtest.Must(t, errors.Join(os.WriteFile(dir+"/file", nil, 0o600), os.Mkdir(dir+"/sub", 0o700)))
			var want error = unix.EACCES
			if slices.Contains(c.allowedBy, kind) {
				want = nil
			}
			if got := confined(t, true, map[string]Access{dir: access}, func() error { return c.action(dir) }); !errors.Is(got, want) {
				t.Errorf("%s under %s gave %v, want %v", c.name, kind, got, want)
			}
		}
	}
}

func TestRuleOnAFile(t *testing.T) {
	needABI(t, MinABI)
	dir := t.TempDir()
	jailtest.Must(t, errors.Join(os.WriteFile(dir+"/granted", nil, 0o600), os.WriteFile(dir+"/other", nil, 0o600)))
	for _, c := range []struct {
		name  string
		flags int
		want  error
	}{
		{"granted", unix.O_RDWR, nil},
		{"other", unix.O_RDONLY, nil}, // reads are not scoped
		{"other", unix.O_WRONLY, unix.EACCES},
	} {
		action := func() error { return opens(dir+"/"+c.name, c.flags) }
		if got := confined(t, false, map[string]Access{dir + "/granted": Read | Write}, action); !errors.Is(got, c.want) {
			t.Errorf("opening %s with %#x gave %v, want %v", c.name, c.flags, got, c.want)
		}
		// The other threads stay free.
		jailtest.Must(t, action())
	}
}

func TestSignalsAreScoped(t *testing.T) {
	needABI(t, ScopeABI)
	outsider := exec.Command("cat")
	input, err := outsider.StdinPipe()
	jailtest.Must(t, errors.Join(err, outsider.Start()))
	defer func() { jailtest.Must(t, errors.Join(input.Close(), outsider.Wait())) }()

	signal := func() error { return unix.Kill(outsider.Process.Pid, 0) }
	jailtest.Must(t, signal())
	if err := confined(t, false, nil, signal); !errors.Is(err, unix.EPERM) {
		t.Errorf("got %v, want EPERM", err)
	}
}
