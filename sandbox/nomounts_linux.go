package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/jail/jail/internal/mount"
	"github.com/jail/jail/internal/view"
	"github.com/jail/jail/landlock"
	"github.com/jail/jail/nsexec"
)

// settleWithoutMounts expresses the rules in Landlock alone. Landlock can only
// add to what a folder allows, never take away, so it falls short in a writable
// grant. The defaults give way there, and a rule of the user's is refused.
func (pl *plan) settleWithoutMounts() error {
	pl.ScopeReads = true
	// holed has the masks, as false, and the folders on the way to them.
	holed := map[string]bool{}
	for _, r := range pl.rules {
		narrows := r.Masks() || r.Access == view.ReadOnly
		if narrows && r.Rank > view.Default && (pl.writable(r.Path) || !pl.policy.uses(LayerLandlock)) {
			return refuse("cannot enforce the rule for "+r.Path+" ("+r.Reason+")", "without namespaces, "+pl.shortfall(), "grant less, or leave out --without namespaces")
		}
		if r.Masks() && !pl.writable(r.Path) {
			holed[r.Path] = false
			for dir := path.Dir(r.Path); dir != "/"; dir = path.Dir(dir) {
				holed[dir] = true
			}
		}
		if r.Access == view.Generated {
			pl.Folders = append(pl.Folders, path.Dir(r.Path))
			pl.Mounts = append(pl.Mounts, mount.Entry{Kind: mount.File, Path: r.Path, Data: r.Data, Mode: r.Mode, Writable: true})
		}
	}
	if !pl.policy.uses(LayerLandlock) {
		return nil
	}
	for _, r := range pl.rules {
		if r.Access == view.ReadOnly {
			if err := pl.allowAround(r.Path, holed); err != nil {
				return &SetupError{What: "cannot hide files in " + r.Path, Err: err}
			}
		} else if access := accessOf(r); access != 0 {
			pl.Rules = append(pl.Rules, nsexec.Rule{Path: r.Path, Access: access | landlock.Read | landlock.Execute})
		}
	}
	return nil
}

func (pl *plan) shortfall() string {
	if pl.policy.uses(LayerLandlock) {
		return "nothing in a writable grant can be hidden or read-only"
	}
	return "and without Landlock, nothing can be hidden or read-only"
}

// allowAround lets a tree be read, but for its holes, by naming all else in it.
func (pl *plan) allowAround(name string, holed map[string]bool) error {
	onTheWay, ok := holed[name]
	if !ok {
		pl.Rules = append(pl.Rules, nsexec.Rule{Path: name, Access: landlock.Read | landlock.Execute})
	}
	if !onTheWay || pl.view.Lookup(name).Masks() {
		return nil
	}
	pl.Rules = append(pl.Rules, nsexec.Rule{Path: name, Access: landlock.List})
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			err = errors.Join(err, pl.allowAround(name+"/"+entry.Name(), holed))
		}
	}
	return err
}
