package sandbox

import (
	"slices"

	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/internal/view"
	"golang.org/x/sys/unix"
)

// chooseDir decides where commands start.
func (pl *plan) chooseDir() error {
	if name := pl.policy.Dir; name != "" {
		t := pl.locate(name)
		if t.Err == nil && !t.Mode.IsDir() {
			return &SetupError{What: "cannot change to " + name, Err: unix.ENOTDIR, Hint: "--chdir takes a folder"}
		}
		pl.dir = t.Path
		return nil
	}
	if t := pl.locate("."); t.Err == nil && pl.policy.Worktree == "" && pl.view.Lookup(t.Path).Shows() && pl.view.Lookup(t.Path).Source == "" {
		if pl.dir = t.Path; pl.view.Visible(t) {
			pl.dir = pl.cwd // as the user spells it
		}
		return nil
	}
	pl.dir = pl.home
	for _, g := range slices.Backward(pl.grants) {
		if g.access == view.Writable && g.Mode.IsDir() {
			if pl.dir = g.Path; g.kept {
				break
			}
		}
	}
	return nil
}

// checkDir refuses a folder to start in that the jail will not have.
func (pl *plan) checkDir() error {
	t := pl.view.Resolve(pl.dir)
	rule := pl.view.Lookup(t.Path)
	what := "cannot start in " + pl.dir
	switch {
	case rule.Path == t.Path && rule.Access == view.Scratch || rule.Source != "" || rule.Layer != "" || rule.Rank == view.Fixed && rule.Shows():
		return nil // the jail's own, or not the host's folder of that name
	case rule.Masks() && rule.Path != t.Path:
		return refuse(what, "it is hidden ("+rule.Reason+")", "hide less, or give --chdir another folder")
	case t.Err == nil && rule.Shows() || pl.Temporary != "" && view.Within(t.Path, pl.Temporary):
		return nil
	case slices.ContainsFunc(pl.rules, func(r *view.Rule) bool { return view.Within(r.Path, t.Path) }):
		return nil // on the way to something
	case t.Err != nil:
		return &SetupError{What: what, Err: t.Err, Hint: "--chdir takes a folder that exists"}
	}
	word := printable.Shell(pl.dir)
	return refuse(what, "it is outside the jail", "add --rw "+word+" or --ro "+word)
}
