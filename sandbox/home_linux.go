package sandbox

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/jail/jail/internal/view"
	"golang.org/x/sys/unix"
)

// fallbackHome serves a caller who has no home, or whose home is a system folder.
const fallbackHome = "/home/jail"

// placeHome decides on $HOME and the other scratch folders.
func (pl *plan) placeHome() error {
	pl.host.Home = callerHome()
	home := pl.view.Resolve(pl.host.Home)
	if !usableHome(home) {
		pl.host.Home = fallbackHome
		home = pl.view.Resolve(fallbackHome)
	}
	pl.realHome, pl.home, pl.generated = home.Path, pl.host.Home, "/.jail"
	if err := pl.checkKeptHome(); err != nil {
		return err
	}
	if !pl.policy.uses(LayerNamespaces) {
		pl.placeTemporary()
		return nil
	}
	for _, dir := range [...]string{"/tmp", "/var/tmp", "/dev/shm"} {
		pl.view.Put(view.Rule{Path: dir, Access: view.Scratch, Mode: 0o1777, Reason: "temporary files"})
	}
	rule := view.Rule{Access: view.Scratch, Mode: 0o700, Reason: "the scratch home"}
	if pl.keptHome != "" {
		rule = view.Rule{Access: view.Writable, Rank: view.Fixed, Source: pl.keptHome, Reason: pl.policy.reason("home", pl.policy.Home)}
	}
	pl.view.Add(home, rule)
	return nil
}

func callerHome() string {
	if home := os.Getenv("HOME"); path.IsAbs(home) {
		return path.Clean(home)
	}
	return path.Clean("/" + ownAccount().home)
}

func usableHome(home view.Target) bool {
	top, _, _ := strings.Cut(home.Path[1:], "/")
	switch top {
	case "", "bin", "sbin", "dev", "proc", "sys":
		return false
	case "usr", "etc", "opt":
		return home.Mode.IsDir() && path.Dir(home.Path) != "/" && !strings.HasSuffix(home.Path, "bin")
	}
	return home.Err != nil || home.Mode.IsDir()
}

func (pl *plan) checkKeptHome() error {
	name := pl.policy.Home
	if name == "" {
		return nil
	}
	t := pl.locate(name)
	err := t.Err
	switch {
	case view.Within(pl.realHome, t.Path):
		return refuse("cannot keep the home in "+name, "that is your own home, or holds it", "name a new folder, or use --rw ~, which hides your credentials")
	case err == nil && !t.Mode.IsDir():
		err = unix.ENOTDIR
	case err == nil:
		err = pl.checkWritable(t.Path)
	case os.IsNotExist(err) && path.IsAbs(t.Path):
		pl.folders, err = append(pl.folders, t.Path), nil
	}
	if err != nil {
		return &SetupError{What: "cannot keep the home in " + name, Err: err, Hint: "--home takes a folder that you can write, or can make"}
	}
	pl.keptHome = t.Path
	return nil
}

// placeTemporary puts the scratch space of a jail that has no mounts in a new
// folder of the host's.
func (pl *plan) placeTemporary() {
	base := pl.locate(os.TempDir())
	if base.Err != nil || unix.Access(base.Path, unix.W_OK) != nil {
		base = pl.view.Resolve("/tmp")
	}
	pl.Temporary = temporaryIn(base.Path)
	pl.home, pl.generated = pl.Temporary+"/home", pl.Temporary+"/etc"
	pl.Folders, pl.Survey = []string{pl.home, pl.Temporary + "/tmp"}, pl.home
	pl.view.Put(view.Rule{Path: pl.Temporary, Access: view.Scratch, Reason: "the scratch home and temporary files"})
	if pl.keptHome != "" {
		pl.home, pl.Survey = pl.keptHome, ""
		pl.view.Put(view.Rule{Path: pl.home, Access: view.Writable, Rank: view.Explicit, Reason: pl.policy.reason("home", pl.policy.Home)})
	}
}

// reportDropped names the ordinary files that were left in the scratch home.
func (pl *plan) reportDropped(names []string) {
	names = slices.DeleteFunc(names, func(name string) bool {
		inside := pl.Survey + "/" + name
		planned := func(r *view.Rule) bool { return view.Within(r.Path, inside) }
		// Go keeps its modules in ~/go, which is no more the user's work than ~/.npm is.
		return name[0] == '.' || name == "go" || slices.ContainsFunc(pl.rules, planned)
	})
	if len(names) == 0 {
		return
	}
	slices.Sort(names)
	const most = 3
	if extra := len(names) - most; extra > 1 {
		names = append(names[:most], strconv.Itoa(extra)+" more")
	}
	pl.policy.notify(Notice{
		Kind:    NoticeDropped,
		Message: "dropped with the scratch home: " + joinWords(names),
		Hint:    "--home DIR keeps a home between runs",
	})
}
