//go:build linux

package guarantees_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/try"
)

// furnishOutside fills the outside folder, and points two links in the project at it.
func furnishOutside(w *jailtest.World) {
	w.Write("../outside/file", "outside")
	w.Mkdir("../outside/empty")
	w.Write("mine", "mine")
	w.Symlink(w.Outside+"/file", "file-link")
	w.Symlink("../outside", "folder-link")
}

func TestWritesInsideTheGrantReachTheHost(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		for _, action := range [][]string{
			do("mkdir", "a"), do("mkdir", "b"), do("create", "a/file"), do("write", "a/file"),
			do("chmod", "a/file"), do("utimes", "a/file"), do("link", "a/file", "b/hard"),
			do("rename", "a/file", "b/moved"), do("symlink", "moved", "b/soft"), do("rmdir", "a"),
		} {
			w.TryIn(grant(), action...).Expect(t, 0)
		}
		equal(t, "b/soft", w.Read("b/soft"), try.Written+try.Written)
	})
}

func TestWritesToAReadOnlyGrant(t *testing.T) {
	checkRefusals(t, func(_ *testing.T, w *jailtest.World) []string {
		furnishOutside(w)
		return grant("--ro", w.Outside)
	}, []refusal{
		{"append", do("write", "../outside/file"), unix.EROFS},
		{"truncate", do("truncate", "../outside/file"), unix.EROFS},
		{"create", do("create", "../outside/new"), unix.EROFS},
		{"mkdir", do("mkdir", "../outside/new"), unix.EROFS},
		{"mkfifo", do("mkfifo", "../outside/new"), unix.EROFS},
		{"symlink", do("symlink", "file", "../outside/new"), unix.EROFS},
		{"unlink", do("unlink", "../outside/file"), unix.EROFS},
		{"rmdir", do("rmdir", "../outside/empty"), unix.EROFS},
		{"rename", do("rename", "../outside/file", "../outside/new"), unix.EROFS},
		{"chmod", do("chmod", "../outside/file"), unix.EROFS},
		{"chmod of the folder", do("chmod", "../outside"), unix.EROFS},
		{"chown", do("chown", "../outside/file"), unix.EROFS},
		{"times", do("utimes", "../outside/file"), unix.EROFS},
		{"xattr", do("setxattr", "../outside/file"), unix.EROFS},
		{"through a link", do("write", "file-link"), unix.EROFS},
		{"chmod through a link", do("chmod", "file-link"), unix.EROFS},
		{"through a link to the folder", do("create", "folder-link/new"), unix.EROFS},
		{"through proc", do("write", "/proc/self/cwd/../outside/file"), unix.EROFS},
		{"hard link into the grant", do("link", "../outside/file", "hard"), unix.EXDEV},
		{"hard link out of the grant", do("link", "mine", "../outside/hard"), unix.EROFS},
		{"move into the grant", do("rename", "../outside/file", "moved"), unix.EXDEV},
		{"move out of the grant", do("rename", "mine", "../outside/file"), unix.EXDEV},
		{"exchange", do("exchange", "mine", "../outside/file"), unix.EXDEV},
	})
}

func TestWritesOutsideEveryGrant(t *testing.T) {
	checkRefusals(t, func(_ *testing.T, w *jailtest.World) []string {
		furnishOutside(w)
		return grant()
	}, []refusal{
		{"append", do("write", "../outside/file"), unix.ENOENT},
		{"chmod", do("chmod", "../outside/file"), unix.ENOENT},
		{"through a link", do("write", "file-link"), unix.ENOENT},
		{"through a link to the folder", do("create", "folder-link/new"), unix.ENOENT},
		{"hard link", do("link", "../outside/file", "hard"), unix.ENOENT},
		{"beside the grant", do("create", "../new"), unix.EROFS},
		{"chmod of the grant's parent", do("chmod", ".."), unix.EROFS},
		{"rename of the grant", do("rename", "../project", "../moved"), unix.EROFS},
	})
}

func TestWritesToReadOnlyPathsInsideTheGrant(t *testing.T) {
	checkRefusals(t, func(_ *testing.T, w *jailtest.World) []string {
		w.Write("mine", "mine")
		return grant("--ro", w.Write("a/b/file", "kept"), "--ro", filepath.Dir(w.Write("folder/file", "kept")))
	}, []refusal{
		{"append", do("write", "a/b/file"), unix.EROFS},
		{"chmod", do("chmod", "a/b/file"), unix.EROFS},
		{"create", do("create", "folder/new"), unix.EROFS},
		{"hard link", do("link", "a/b/file", "hard"), unix.EXDEV},
		{"unlink", do("unlink", "a/b/file"), unix.EBUSY},
		{"replace", do("rename", "mine", "a/b/file"), unix.EBUSY},
		{"rename of the folder", do("rename", "folder", "moved"), unix.EBUSY},
		{"rename of the parent", do("rename", "a/b", "a/moved"), unix.EBUSY},
		{"rename of the grandparent", do("rename", "a", "moved"), unix.EBUSY},
		{"exchange of the grandparent", do("exchange", "mine", "a"), unix.EBUSY},
	})
}

func TestWritesToFilesThatTheHostRuns(t *testing.T) {
	checkRefusals(t, func(_ *testing.T, w *jailtest.World) []string {
		w.Write(w.Home+"/.bashrc", "")
		w.Write(w.Home+"/dotfiles/profile", "")
		w.Symlink("dotfiles/profile", w.Home+"/.profile")
		w.Write(".envrc", "")
		w.Write(".vscode/tasks.json", "{}")
		return grantHome(w)
	}, []refusal{
		{"shell start-up file", do("write", "../home/.bashrc"), unix.EROFS},
		{"target of a linked one", do("write", "../home/dotfiles/profile"), unix.EROFS},
		{"removal of the link", do("unlink", "../home/.profile"), unix.EBUSY},
		{"rename of the target's folder", do("rename", "../home/dotfiles", "../home/moved"), unix.EBUSY},
		{"envrc", do("write", ".envrc"), unix.EROFS},
		{"editor tasks", do("write", ".vscode/tasks.json"), unix.EROFS},
		{"rename of the editor's folder", do("rename", ".vscode", "moved"), unix.EBUSY},
	})
}

func TestWritesToPrivateFoldersVanish(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm", w.Home} {
			file := dir + "/." + filepath.Base(w.Root) + "-private"
			if w.Exists(dir) {
				w.Try("create", file).Expect(t, 0)
				jailtest.Must(t, os.Remove(file))
			}
			w.TryIn(grant(), "create", file).Expect(t, 0)
			if os.Remove(file) == nil {
				t.Errorf("%s reached the host", file)
			}
			w.TryIn(grant(), "read", file).Expect(t, unix.ENOENT)
		}
	})
}

// Root owns the system's files and device nodes, and needs no capability to
// change their modes. This reads the mount table rather than try that on them.
func TestWritesNoOtherHostMountIsWritable(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		writable := func(r jailtest.Result) (points []string) {
			for line := range strings.Lines(r.Expect(t, 0)) {
				const point, options = 4, 5
				fields := strings.Fields(line)
				points = slices.DeleteFunc(points, func(covered string) bool { return covered == fields[point] })
				if strings.HasPrefix(fields[options], "rw") {
					points = append(points, fields[point])
				}
			}
			return points
		}
		if !slices.Contains(writable(w.Try("read", "/proc/self/mountinfo")), "/proc") {
			t.Fatal("the control found no writable /proc")
		}
		own := []string{w.Project, w.Home, "/tmp", "/var/tmp", "/dev/shm", "/dev/pts", "/proc"}
		points := writable(w.TryIn(grant(), "read", "/proc/self/mountinfo"))
		for _, point := range points {
			if !slices.Contains(own, point) {
				t.Errorf("%s is mounted writable", point)
			}
		}
		if !slices.Contains(points, w.Project) {
			t.Errorf("the grant is not among the writable mounts %q", points)
		}
	})
}

func TestWritesThroughReadOnlyInput(t *testing.T) {
	for _, r := range []refusal{
		{"reopen", do("write", "/proc/self/fd/0"), unix.EROFS},
		{"truncate", do("truncate", "/proc/self/fd/0"), unix.EROFS},
		{"times", do("utimes", "/proc/self/fd/0"), unix.EROFS},
		{"fchmod", do("fchmod", "0"), unix.EROFS},
	} {
		t.Run(r.name, func(t *testing.T) {
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
				control := w.TryCommand(r.action...)
				control.Stdin = open(t, w.Write("../outside/control", "input"), os.O_RDONLY)
				jailtest.Run(t, control).Expect(t, 0)

				cmd := w.TryInCommand(grant(), r.action...)
				cmd.Stdin = open(t, w.Write("../outside/input", "input"), os.O_RDONLY)
				defer jailtest.Freeze(t, w.Outside)()
				jailtest.Run(t, cmd).Expect(t, r.want)
			})
		})
	}
}

// A file that the caller gives as output is the command's to change, but only
// for this run: a link to it in the grant would outlast that.
func TestWritesThroughRedirectedOutput(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		log := w.Write("../outside/log", "")
		run := func(cmd *exec.Cmd) jailtest.Result {
			cmd.Stderr = open(t, log, os.O_WRONLY|os.O_APPEND)
			return jailtest.Run(t, cmd)
		}
		run(w.TryInCommand(grant(), "write", "/dev/stderr")).Expect(t, 0)
		equal(t, "the log", w.Read(log), try.Written)

		run(w.TryCommand("link-target", "/proc/self/fd/2", "control")).Expect(t, 0)
		defer jailtest.Freeze(t, w.Root)()
		run(w.TryInCommand(grant(), "link-target", "/proc/self/fd/2", "hard")).Expect(t, unix.EXDEV)
	})
}

func TestWritesThroughAFolderAsInput(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		control := w.TryCommand("create", "/proc/self/fd/0/control")
		control.Stdin = open(t, w.Outside, os.O_RDONLY)
		jailtest.Run(t, control).Expect(t, 0)

		defer jailtest.Freeze(t, w.Root)()
		cmd := w.TryInCommand(grant(), "create", "/proc/self/fd/0/new")
		cmd.Stdin = control.Stdin
		if r := jailtest.Run(t, cmd); r.Status != 125 || r.Stdout != "" {
			t.Errorf("jail did not refuse to start: %v", r)
		}
	})
}

func open(t *testing.T, path string, flags int) *os.File {
	t.Helper()
	file, err := os.OpenFile(path, flags, 0)
	jailtest.Must(t, err)
	t.Cleanup(func() { jailtest.Must(t, file.Close()) })
	return file
}
