//go:build linux

package gitrepo

import (
	"maps"
	"path/filepath"
	"slices"
)

// Expect prepares the guard for changes to these paths that no mount stands in
// the way of, as when kept work is applied. A hooks folder that stays in place
// then no longer vouches for what is in it.
func (g *Guard) Expect(paths []string) error {
	for _, path := range paths {
		dir := filepath.Dir(path)
		if !slices.Contains(g.hooks, dir) {
			continue
		}
		entries, err := readFolder(dir)
		if err != nil && !absent(err) {
			return err
		}
		for _, e := range entries {
			hook := join(dir, e.Name())
			if g.stamps[hook], err = lstat(hook); err != nil {
				return err
			}
		}
		g.Forget([]string{dir})
	}
	return nil
}

// Known returns the paths whose present state the guard takes for the user's.
func (g *Guard) Known() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(g.stamps)), maps.Keys(g.links))
}

// Forget makes [Guard.Check] vet these paths as new. It is for a guard that
// takes over from one that was killed before its check.
func (g *Guard) Forget(paths []string) {
	for _, path := range paths {
		delete(g.stamps, path)
		delete(g.links, path)
		delete(g.texts, path)
		delete(g.read.configs, path)
		delete(g.read.unread, path)
		g.hooks = slices.DeleteFunc(g.hooks, func(dir string) bool { return dir == path })
	}
}
