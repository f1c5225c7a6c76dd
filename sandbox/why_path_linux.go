package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/jail/jail/internal/reach"
	"github.com/jail/jail/internal/view"
	"github.com/jail/jail/landlock"
	"golang.org/x/sys/unix"
)

// tree returns the files of the jail, as a settled plan has them.
func (pl *plan) tree() *reach.Tree {
	p := pl.policy
	t := &reach.Tree{Rule: pl.view.Lookup, Rules: pl.rules, GuardsSockets: pl.landlockABI >= landlock.SocketABI}
	if p.uses(LayerNamespaces) {
		return t
	}
	unconfined := &view.Rule{Path: "/", Access: view.Writable, Reason: "without namespaces and Landlock, nothing confines files"}
	t.Root, t.GuardsSockets = "/", p.uses(LayerSeccomp) || t.GuardsSockets
	t.Rule = func(name string) *view.Rule {
		r := pl.view.Lookup(name)
		if !p.uses(LayerLandlock) && r.Access != view.Device {
			return unconfined
		}
		// Landlock cannot take away from a writable grant, so the defaults give way.
		for pl.writable(name) && r.Access != view.Writable && r.Rank == view.Default {
			r = pl.view.Above(r)
		}
		return r
	}
	return t
}

func (pl *plan) whyPath(name string) (*Answer, error) {
	if pl.cwd == "" && name[0] != '/' && name[0] != '~' {
		return nil, &SetupError{What: "cannot answer for " + name, Err: os.ErrNotExist, Hint: "the current folder is gone; give an absolute path"}
	}
	// A relative path starts at the folder itself, however the shell came to it.
	if name[0] != '/' && name[0] != '~' {
		name = pl.locate(".").Path + "/" + name
	}
	tree, name := pl.tree(), pl.expand(name)
	place := tree.Find(name, true)
	rule := place.Rule
	a := &Answer{Subject: place.Path, Access: publicRule(rule).Access, Reason: rule.Reason}
	if rule.Path != place.Path && rule.Rank == view.Default {
		a.Reason += ", at " + rule.Path
	}
	if rule.Rank == view.Default && rule.Path != "/" {
		a.Reason += ", by default"
	}
	op, special := reach.Read, place.Type&(fs.ModeSocket|fs.ModeDevice) != 0
	if host := pl.view.Resolve(place.Path); host.Mode&fs.ModeSocket != 0 {
		op = reach.Connect
	}
	if rule.Access == view.Scratch && rule.Path != place.Path {
		place.Exists = false // at most the jail has a folder of that name, on the way to something else
	}
	refusal, refused := tree.Judge(place, op)
	switch {
	case errors.Is(place.Broken, fs.ErrPermission):
		a.Access, a.Reason = "", "you may not search a folder on the way, in the jail as outside"
	case place.Broken != nil:
		return nil, &SetupError{What: "cannot follow " + name, Err: cmp.Or(errors.Unwrap(place.Broken), place.Broken)}
	case rule.Shows() && special && !tree.Permits(place, op):
		a.Access, a.Reason = "", "a grant of files does not cover a device or a socket"
	case rule.Shows() && refused && rule.Source != "":
		a.Access, a.Reason = "", "the jail has another folder there ("+rule.Reason+")"
	case rule.Shows() && place.Exists && errors.Is(unix.Access(reach.HostPath(rule, place.Path), unix.R_OK), unix.EACCES):
		a.Reason = "its own permissions keep you from reading it, in the jail as outside"
	case rule.Shows():
		if a.Allowed = true; rule.Source != "" {
			a.Reason += "; on the host it is " + reach.HostPath(rule, place.Path)
		}
		if !place.Exists {
			a.Reason += "; it does not exist yet"
		}
		refusal, refused = tree.Judge(place, reach.Create)
	case rule.Access == view.Empty || rule.Access == view.Scratch && refused:
		a.Access, a.Reason = "", "no grant covers it"
	}
	if refused {
		a.Hint = pl.remedy(a, refusal)
	} else if host := pl.view.Resolve(place.Path); !a.Allowed && host.Missing() && a.Access == "" {
		if a.Reason += ", and it does not exist"; pl.view.Resolve(path.Dir(host.Path)).Err == nil {
			refusal, refused = tree.Judge(place, reach.Create)
		}
		if refused {
			a.Hint = pl.remedy(a, refusal)
		}
	}
	return a, nil
}

// remedy is the hint of an answer. Unlike a denial's it names the flag for a
// credential, since it is the user who asks, and not the command.
func (pl *plan) remedy(a *Answer, r reach.Refusal) string {
	advisor := pl.newAdvisor()
	d := advisor.vet(advisor.advise(r), r.Rule)
	what := " it"
	if r.Op.Writes() {
		what = " writing it"
	}
	switch flag := spellFlag(d.Flag, d.Value); {
	case a.Allowed && d.Warning != "" && r.Rule.Access != view.Protected:
		return ""
	case flag == "":
		return d.Warning
	case d.Warning != "":
		return flag + " would allow" + what + ", but " + d.Warning
	default:
		return flag + " allows" + what
	}
}
