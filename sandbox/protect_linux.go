package sandbox

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/gitrepo"
	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/internal/userdirs"
	"github.com/jail/jail/internal/view"
	"github.com/jail/jail/nsexec"
)

// addSecrets hides credentials, wherever links have put them, and .env files.
func (pl *plan) addSecrets() error {
	pl.addDefaults(view.Hidden, defaults.Credentials(pl.host, "/")...)
	for _, g := range pl.grants {
		for _, e := range defaults.DotEnvs(g.Path, g.names) {
			switch pl.tracking(e.Path) {
			case gitrepo.Unchanged:
				continue
			case gitrepo.Changed:
				// An earlier run could have forged the index to have it shown.
				if t := pl.view.Resolve(e.Path); pl.view.Lookup(t.Path).Path != t.Path {
					pl.notices = append(pl.notices, Notice{
						Kind: NoticeHidden, Subject: e.Path,
						Message: e.Path + " is hidden: git tracks it, but it has changes that may be secret",
						Hint:    "--ro " + printable.Shell(e.Path) + " shows it",
					})
				}
			case gitrepo.Untracked:
			}
			if t := pl.view.Resolve(e.Path); !view.Within(t.Path, g.Path) && pl.view.Lookup(t.Path).Rank == view.Explicit && pl.view.Lookup(t.Path).Path != t.Path {
				pl.notices = append(pl.notices, Notice{
					Kind: NoticeHidden, Subject: t.Path,
					Message: t.Path + " is hidden, because " + e.Path + " is a link to it",
					Hint:    "--ro " + printable.Shell(t.Path) + " shows it",
				})
			}
			pl.addDefaults(view.Hidden, e)
		}
	}
	return nil
}

// addHostRun protects the files that the host runs by itself. Those of the home
// count whatever is granted, since they may be links into a grant.
func (pl *plan) addHostRun() error {
	if len(pl.writableTops) == 0 {
		return nil
	}
	home := pl.host
	home.Home = pl.realHome
	names, _ := listFolder(pl.realHome) // there may be none
	for _, g := range append([]grant{{Target: pl.view.Resolve(pl.realHome), access: view.Writable, names: names}}, pl.grants...) {
		if g.access != view.Writable || !g.Mode.IsDir() {
			continue
		}
		present, absent := defaults.HostRun(home, g.Path, g.names)
		pl.addDefaults(view.Protected, present...)
		for _, e := range present {
			if t := pl.view.Resolve(e.Path); t.Missing() && pl.writable(t.Path) { // a link that dangles
				pl.absent = append(pl.absent, defaults.Entry{Path: t.Path, Reason: e.Reason})
			}
		}
		if pl.writable(g.Path) {
			pl.absent = append(pl.absent, absent...)
		}
	}
	return nil
}

// addOwnFiles keeps a command from changing what confines the next one.
func (pl *plan) addOwnFiles() error {
	self, err := os.Executable()
	if err != nil {
		return explain(pl.policy, &nsexec.Error{Step: nsexec.StepClone, Errno: syscall.ENOENT}) // there is no /proc
	}
	pl.addDefaults(view.Protected,
		defaults.Entry{Path: self, Reason: "the program that runs the jail"},
		defaults.Entry{Path: path.Dir(self) + "/jail-seccomp", Reason: "jail's compiler of filters"})
	for _, name := range pl.policy.envFiles {
		// An earlier command could have any file of the host's read for it.
		if t := pl.locate(name); pl.throughWritableLink(t) && !pl.writable(t.Path) {
			return refuse("cannot use the variables in "+name, "a link in a writable grant leads it to "+t.Path, "if you mean that, name its target")
		}
	}
	for _, name := range pl.policy.sources {
		if !view.Within(name, "/dev") && !view.Within(name, "/proc") || view.Within(name, "/dev/shm") { // a pipe of the shell's
			pl.addDefaults(view.Protected, defaults.Entry{Path: pl.expand(name), Reason: "part of the policy"})
		}
	}
	if name := pl.policy.Seccomp; name != "" {
		pl.addDefaults(view.Protected, defaults.Entry{Path: pl.expand(name), Reason: "the seccomp profile"})
	}
	for _, dir := range userdirs.All(pl.host.Home) {
		t := pl.view.Resolve(dir)
		if err := pl.checkOutside(t.Path); err != nil {
			return err
		}
		granted := pl.view.Lookup(t.Path).Access == view.Writable && pl.view.Lookup(t.Path).Source == ""
		if errors.Is(t.Err, os.ErrNotExist) && (granted || pl.keptHome != "" && view.Within(t.Path, pl.keptHome)) {
			// If the command made this folder, it could approve its own policies.
			pl.folders = append(pl.folders, t.Path)
			t.Err, t.Mode = nil, os.ModeDir
		}
		pl.restrict(t, view.Rule{Access: view.Hidden, Rank: view.Fixed, Reason: "jail's own settings and kept work"})
	}
	return nil
}

// checkOutside refuses a grant in one of jail's own folders.
func (pl *plan) checkOutside(dir string) error {
	if pl.keptHome != "" && view.Within(pl.keptHome, dir) {
		return refuse("cannot keep the home in "+pl.policy.Home, "it is in jail's own folder "+dir, "name a folder that lies elsewhere")
	}
	for _, g := range pl.grants {
		if view.Within(g.Path, dir) && !pl.inKeptWork(g.Path) {
			return refuse("cannot grant "+g.spelled, "it is in jail's own folder "+dir, "grant a copy that lies elsewhere")
		}
	}
	return nil
}

func (pl *plan) inKeptWork(name string) bool {
	return slices.ContainsFunc(pl.grants, func(g grant) bool { return g.kept && view.Within(name, g.Path) })
}

// checkAfterRun deals with what could not be protected, because it was absent.
func (pl *plan) checkAfterRun() error {
	var now view.Resolver
	seen := map[string]bool{}
	listings := map[string][]string{}
	for _, e := range pl.absent {
		if top := pl.writableTop(path.Dir(e.Path)); top != "" {
			// One listing rules out most of them.
			if _, listed := listings[top]; !listed {
				listings[top], _ = listFolder(top) // with none, each is looked up
			}
			name, _, _ := strings.Cut(e.Path[len(top)+1:], "/")
			if names := listings[top]; names != nil && !slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) }) {
				continue
			}
		}
		t := now.Resolve(e.Path)
		dangles := len(t.Links) > len(now.Resolve(path.Dir(e.Path)).Links)
		if folder, closed := t.Closed(); closed {
			e.Path, t.Err = folder.Path, nil // there is no telling what it holds
		}
		if (t.Err == nil || dangles) && !seen[e.Path] {
			seen[e.Path] = true
			pl.policy.notify(Notice{
				Kind: NoticeAppeared, Subject: e.Path,
				Message: e.Path + " appeared during the run, and the host may run it by itself (" + e.Reason + ")",
				Hint:    "read it before you use that folder",
			})
		}
	}
	return errors.Join(pl.checkRepositories(), pl.markNewRepositories())
}
