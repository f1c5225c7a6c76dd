package sandbox

import (
	"slices"
	"strings"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/view"
)

// addToolchains makes what is on PATH work, with warm caches.
func (pl *plan) addToolchains() error {
	if pl.image != nil {
		pl.env = defaults.ImageEnvironment(pl.host)
		return nil // the host's were not built for it
	}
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
	if !pl.policy.uses(LayerNamespaces) {
		pl.offer(view.ReadOnly, tools.Cached)
		pl.pointAtToolchains(tools)
		return nil
	}
	pl.addMoved(tools.Moved)
	pl.addCaches(tools)
	if !pl.launch.exported { // a configuration cannot hold files
		pl.addStamps(tools.Stamps)
	}
	return nil
}

func (pl *plan) addCaches(tools defaults.Tools) {
	caches := pl.withoutKept(tools.Caches)
	if pl.policy.uses(LayerOverlay) {
		pl.offer(view.CopyOnWrite, caches)
	} else {
		// Shims and programs stay read-only: emptied, they would let others run in their place.
		trees := slices.Concat(tools.ReadOnly, tools.Whole)
		pl.offer(view.Scratch, slices.DeleteFunc(caches, func(cache defaults.Entry) bool {
			return slices.ContainsFunc(trees, func(tree defaults.Entry) bool { return view.Within(cache.Path, tree.Path) }) ||
				slices.ContainsFunc(tools.Cached, func(e defaults.Entry) bool { return e.Path == cache.Path })
		}))
	}
	for _, e := range tools.Private {
		if t := pl.view.Resolve(e.Path); t.Mode.IsDir() && pl.view.Lookup(t.Path).Access == view.CopyOnWrite {
			pl.view.Add(t, view.Rule{Access: view.Scratch, Mode: 0o700, Reason: e.Reason})
		}
	}
	for _, e := range tools.Cached {
		if !pl.view.Visible(pl.view.Resolve(e.Path)) {
			pl.offer(view.ReadOnly, []defaults.Entry{e})
		}
	}
}

// addStamps spares tools the upkeep whose result would vanish. A folder that
// outlasts the jail gets no file of jail's.
func (pl *plan) addStamps(stamps []defaults.Stamp) {
	for _, stamp := range stamps {
		folder := pl.view.Resolve(stamp.Folder)
		name := view.Join(folder.Path, stamp.Name)
		file := pl.view.Resolve(name)
		if !pl.view.HasLinks(folder) || file.Path != name || !file.Missing() && !file.Mode.IsRegular() {
			continue
		}
		switch rule := pl.view.Lookup(name); {
		case rule.Access == view.Scratch:
			pl.generate(name, stamp.Text, stamp.Reason)
		case rule.Access == view.CopyOnWrite && rule.Path == folder.Path:
			rule.Seed, rule.Data = stamp.Name, stamp.Text
		}
	}
}

// pointAtToolchains serves a jail without mounts, whose home is not at its usual path.
func (pl *plan) pointAtToolchains(tools defaults.Tools) {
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
}

// addMoved gives tools somewhere to write when their folders are not in the home.
func (pl *plan) addMoved(folders []defaults.Entry) {
	for _, e := range folders {
		if t := pl.view.Resolve(e.Path); pl.view.Lookup(t.Path).Access == view.Empty {
			pl.view.Add(t, view.Rule{Access: view.Scratch, Mode: 0o700, Reason: e.Reason})
		}
	}
}

// withoutKept leaves out the caches that a kept home is there to keep. One that
// lies in a toolchain's read-only tree cannot be kept.
func (pl *plan) withoutKept(caches []defaults.Entry) []defaults.Entry {
	return slices.DeleteFunc(caches, func(cache defaults.Entry) bool {
		name := pl.view.Resolve(cache.Path).Path
		return pl.keptHome != "" && view.Within(name, pl.realHome) && pl.view.Lookup(name).Access != view.ReadOnly
	})
}
