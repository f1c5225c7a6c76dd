package sandbox

import (
	"slices"
	"strings"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/view"
)

// addToolchains makes what is on PATH work, with warm caches.
func (pl *plan) addToolchains() error {
	pl.env, _ = defaults.Environment(pl.host)
	// A grant of the whole home does not make the toolchains in it the project's.
	untrusted := func(name string) bool {
		return pl.inProject(name) || pl.keptHome != "" && view.Within(name, pl.keptHome)
	}
	tools := defaults.Toolchains(pl.host, untrusted)
	pl.offer(view.ReadOnly, tools.ReadOnly)
	pl.offer(view.ReadOnly, defaults.VersionFiles(pl.host, pl.dir, untrusted))
	pl.addDefaults(view.Hidden, tools.Hidden...)
	for _, dir := range tools.Scratch {
		pl.open = append(pl.open, pl.view.Resolve(dir).Path)
	}

	if pl.policy.uses(LayerOverlay) {
		pl.offer(view.CopyOnWrite, pl.withoutKept(tools.Caches))
		return nil
	}
	if pl.policy.uses(LayerNamespaces) {
		pl.offer(view.Scratch, pl.withoutKept(tools.Caches))
		return nil
	}
	for _, location := range tools.Locations {
		if name, value, _ := strings.Cut(location, "="); pl.env.index(name) < 0 {
			pl.env.set(name, value)
		}
	}
	// A variable that leads to a cache, or into the real home, leads nowhere now.
	pl.env = slices.DeleteFunc(pl.env, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "XDG_") && strings.HasSuffix(name, "_HOME") ||
			slices.ContainsFunc(tools.Caches, func(cache defaults.Entry) bool { return value != "" && view.Within(cache.Path, value) })
	})
	return nil
}

// withoutKept leaves out the caches that a kept home is there to keep.
func (pl *plan) withoutKept(caches []defaults.Entry) []defaults.Entry {
	return slices.DeleteFunc(caches, func(cache defaults.Entry) bool {
		return pl.keptHome != "" && view.Within(pl.view.Resolve(cache.Path).Path, pl.realHome)
	})
}

// inProject reports whether a path is in a writable grant other than the home.
func (pl *plan) inProject(name string) bool {
	top := pl.writableTop(name)
	return top != "" && !view.Within(pl.realHome, top)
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

// finishEnvironment adds jail's own variables, and then the user's, which win.
func (pl *plan) finishEnvironment() error {
	pl.env.set("HOME", pl.home)
	pl.env.set("PWD", pl.dir)
	pl.env.set("JAIL", "1")
	if pl.Temporary != "" {
		pl.env.set("TMPDIR", pl.Temporary+"/tmp")
	}
	if pl.host.Root {
		// Root's tar restores owners, which a jail's root cannot.
		pl.env.set("TAR_OPTIONS", "--no-same-owner")
	}
	return pl.env.add(pl.policy.Env)
}
