//go:build linux

package everyday

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

func TestTemporaryFiles(t *testing.T) {
	w := newWorld(t)
	const script = `f=$(mktemp); echo x >"$f"; d=$(mktemp -d); cp "$f" "$d"; printf %s "$f"`
	unconfined := w.control("export TMPDIR=" + w.Mkdir(w.Root+"/tmp") + "; " + script)
	if !w.Exists(unconfined) {
		t.Fatal("unconfined, mktemp leaves no file")
	}
	defer jailtest.Freeze(t, w.Outside)()
	for _, tmpdir := range []string{"unset", "", w.Root + "/missing", w.Outside} {
		if tmpdir != "unset" {
			w.setenv("TMPDIR", tmpdir)
		}
		if file := w.sh(script).OK(t); w.Exists(file) {
			t.Errorf("with TMPDIR %q, the host gained %s", tmpdir, file)
		}
	}
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		file := dir + "/" + filepath.Base(w.Root) + "-program"
		w.prints(w.sh("cp /bin/echo "+file+"; stat -c %a "+dir), "1777\n")
		if w.Exists(file) {
			t.Errorf("the host gained %s", file)
		}
	}
	w.alike(`export TMPDIR=/tmp; d=$(mktemp -d); cp /bin/echo "$d"; "$d/echo" built; rm -r "$d"`, "built\n")
}

func TestProjectInTemporaryFolder(t *testing.T) {
	w := newWorld(t)
	dir := strings.TrimSpace(w.control("mktemp -d -p /tmp"))
	defer w.control("rm -r " + dir)
	w.Write(dir+"/sibling", "private")
	project := w.Mkdir(dir + "/project")
	w.prints(w.Jail("--rw", project, "--", "sh", "-ec", "mktemp >/dev/null; echo kept >file; ls .."), "project\n")
	if got := w.Read(project + "/file"); got != "kept\n" {
		t.Errorf("the grant holds %q", got)
	}
}

func TestScratchHome(t *testing.T) {
	w := newWorld(t)
	w.Write("notes.txt", "notes")
	w.Write(w.Home+"/go/pkg/mod/cached", "")
	thaw := jailtest.Freeze(t, w.Home)
	w.says(w.sh("cp notes.txt ~/"), 0, "notes.txt", "--home")
	w.says(w.sh("mkdir ~/out; cp notes.txt ~/out; exit 3"), 3, "out", "--home")
	w.prints(w.sh("mkdir -p ~/.cache/tool ~/.config ~/.local/share; touch ~/.toolrc"), "")
	w.prints(w.sh("cp notes.txt ~/", "--quiet"), "")

	kept := w.Mkdir(w.Outside + "/kept")
	w.prints(w.sh("cp notes.txt ~/", "--home", kept), "")
	w.prints(w.sh("cat ~/notes.txt", "--home", kept), "notes")
	thaw()
	w.control("cp notes.txt ~/; test -e " + w.Home + "/notes.txt")
}

func TestProjectInHome(t *testing.T) {
	w := newWorld(t)
	w.Project = w.Mkdir(w.Home + "/src/app")
	w.prints(w.sh("touch made"), "")
	w.TryIn([]string{"--rw", "."}, "create", "../beside").Expect(t, unix.EROFS, unix.EACCES)
	w.Try("create", "../beside").Expect(t, 0)
}

func TestRenameWithinGrant(t *testing.T) {
	w := newWorld(t, "git")
	// Each of these folders is special in some way that could take a mount.
	w.control("git init -q; mkdir plain .vscode .claude private; touch .vscode/tasks.json .claude/settings.json private/key")
	for _, network := range []string{"unconfined", "none", "host"} {
		try := func(action ...string) {
			t.Helper()
			if network == "unconfined" {
				w.Try(action...).Expect(t, 0)
			} else {
				w.TryIn([]string{"--rw", ".", "--net", network, "--hide", "private/key"}, action...).Expect(t, 0)
			}
		}
		for _, to := range []string{"plain", ".vscode", ".claude", "private"} {
			w.Write("from/"+network+to+"/file", "text")
			try("link", "from/"+network+to+"/file", to+"/linked-"+network)
			try("rename", "from/"+network+to+"/file", to+"/file-"+network)
			try("rename", "from/"+network+to, to+"/folder-"+network)
		}
	}
}

func TestRenameWithinNestedGrants(t *testing.T) {
	w := newWorld(t)
	w.Write("file", "text")
	w.Mkdir("build")
	w.Try("link", "file", "build/control").Expect(t, 0)
	w.TryIn([]string{"--rw", ".", "--rw", "build"}, "rename", "file", "build/file").Expect(t, 0)
}
