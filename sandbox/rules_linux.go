package sandbox

import (
	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/view"
)

// addDefaults adds a rule of the default policy for each entry.
func (pl *plan) addDefaults(access view.Access, entries ...defaults.Entry) {
	for _, e := range entries {
		t := pl.view.Resolve(e.Path)
		if pl.throughWritableLink(t) && pl.view.Lookup(t.Path).Rank == view.Default {
			pl.view.AnchorLinks(t) // a planted link must not aim a mask at the system
			continue
		}
		pl.restrict(t, view.Rule{Access: access, Reason: e.Reason})
	}
}

// restrict adds a rule that hides or protects. A folder on the way may have been
// closed by an earlier run, for this one to open again, so that is hidden whole.
func (pl *plan) restrict(t view.Target, r view.Rule) {
	if folder, closed := t.Closed(); closed && pl.writable(folder.Path) {
		t, r.Access, r.Reason = folder, view.Hidden, "cannot be searched, and may hold what has to be guarded"
	}
	pl.view.Add(t, r)
}

// offer shows what the user has not asked for, and so only where that cannot be
// the doing of an earlier run, and would not get in the way of a grant.
func (pl *plan) offer(access view.Access, entries []defaults.Entry) {
	for _, e := range entries {
		t := pl.view.Resolve(e.Path)
		planted := pl.throughWritableLink(t) && !pl.writable(t.Path)
		if t.Err == nil && !planted && !pl.inProject(t.Path) && !view.Within(pl.realHome, t.Path) || isSystemTop(t) {
			pl.view.Add(t, view.Rule{Access: access, Mode: 0o755, Reason: e.Reason})
		}
	}
}

// isSystemTop is true of the trees that are shown even if the home lies in one.
func isSystemTop(t view.Target) bool {
	return len(t.Links) == 0 && (t.Path == "/usr" || t.Path == "/opt" || t.Path == "/etc")
}

// generate adds a file of jail's making.
func (pl *plan) generate(name, data, reason string) {
	pl.view.Put(view.Rule{Path: name, Access: view.Generated, Data: data, Mode: 0o644, Reason: reason})
}

// replace shows other content in place of a file of the jail's system.
func (pl *plan) replace(name, data, reason string) {
	if pl.image != nil {
		pl.replaceInImage(name, data, reason)
	} else {
		pl.replaceOnHost(name, data, reason)
	}
}

// replaceOnHost does so for a file of the host's, with or without an image.
func (pl *plan) replaceOnHost(name, data, reason string) {
	if t := pl.view.Resolve(name); t.Err == nil && t.Mode.IsRegular() {
		pl.view.Add(t, view.Rule{Access: view.Replaced, Data: data, Reason: reason})
	}
}
