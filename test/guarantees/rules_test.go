//go:build linux

package guarantees_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jail/jail/internal/jailtest"
)

// A right is what a rule gives. On one path, the greater prevails.
type right int

const (
	absent right = iota // no rule covers the path
	writable
	readOnly
	hidden
)

func (r right) visible() bool { return r == writable || r == readOnly }

// The tree that rules are drawn for. "ab" shares a prefix with "a" without being
// beneath it.
var (
	treeFolders = []string{".", "a", "a/b", "a/b/c", "ab", "ab/d"}
	treeFiles   = []string{"f", "a/f", "a/b/f", "a/b/c/f", "ab/f", "ab/d/f"}
	treePaths   = slices.Concat(treeFolders, treeFiles)
)

// A model holds the rules of each path that has any, and predicts what the
// kernel answers.
type model map[string][]right

// at applies the most specific rule.
func (m model) at(name string) right {
	for len(m[name]) == 0 {
		if name == "." {
			return absent
		}
		name = path.Dir(name)
	}
	return slices.Max(m[name])
}

// exists reports whether a name is there in the jail: it is visible, its folder
// is, or it is a granted path or on the way to one. A grant that is also hidden
// is there, empty.
func (m model) exists(name string) bool {
	if m.at(name).visible() || name != "." && m.at(path.Dir(name)).visible() {
		return true
	}
	return slices.ContainsFunc(treePaths, func(other string) bool {
		return slices.ContainsFunc(m[other], right.visible) && (name == "." || strings.HasPrefix(other+"/", name+"/"))
	})
}

// look predicts reading a file, which holds its own name, or listing a folder.
func (m model) look(name string) string {
	switch {
	case !m.exists(name):
		return "ENOENT:"
	case slices.Contains(treeFolders, name):
		var entries []string
		for _, other := range treePaths {
			if other != "." && path.Dir(other) == name && m.exists(other) {
				entries = append(entries, path.Base(other))
			}
		}
		slices.Sort(entries)
		return "ok:" + strings.Join(entries, " ")
	case m.at(name).visible():
		return "ok:" + name
	}
	return "ok:"
}

// change predicts appending to a file, or making one in a folder.
func (m model) change(name string) []string {
	switch {
	case !m.exists(name):
		return []string{"ENOENT:"}
	case m.at(name) == writable:
		return []string{"ok:"}
	case m.at(name) == hidden:
		return []string{"EROFS:", "EACCES:"} // the mask's mode may refuse first
	}
	return []string{"EROFS:"}
}

// drawRules returns flags for the tree, some of which spell it through a link.
func drawRules(t *rapid.T, tree, alias string) ([]string, model) {
	var flags []string
	m := model{}
	options := map[right]string{writable: "--rw", readOnly: "--ro", hidden: "--hide"}
	for range rapid.IntRange(1, 8).Draw(t, "rules") {
		r := rapid.SampledFrom(slices.Sorted(maps.Keys(options))).Draw(t, "right")
		name := rapid.SampledFrom(treePaths).Draw(t, "path")
		root := tree
		if rapid.Bool().Draw(t, "through the link") {
			root = alias
		}
		flags = append(flags, options[r], path.Join(root, name))
		m[name] = append(m[name], r)
	}
	return flags, m
}

func plantTree(t *testing.T, w *jailtest.World, tree string) {
	t.Helper()
	jailtest.Must(t, os.RemoveAll(tree))
	for _, name := range treeFiles {
		w.Write(path.Join(tree, name), name)
	}
}

// survey returns one action that looks at every path, and then changes each.
func survey(tree string) []string {
	var looks, changes []string
	for _, name := range treeFolders {
		looks = append(looks, "list", path.Join(tree, name))
		changes = append(changes, "create", path.Join(tree, name, "new"))
	}
	for _, name := range treeFiles {
		looks = append(looks, "read", path.Join(tree, name))
		changes = append(changes, "write", path.Join(tree, name))
	}
	return slices.Concat(do("batch"), looks, changes)
}

// judge compares the result of a survey, and the host's tree after it, with the model.
func (m model) judge(w *jailtest.World, tree string, r jailtest.Result) error {
	answers := strings.Split(strings.TrimSpace(r.Stdout), "\n")[1:]
	if r.Status != 0 || len(answers) != 2*len(treePaths) {
		return fmt.Errorf("the survey failed: %v", r)
	}
	for i, name := range treePaths {
		if got, want := answers[i], m.look(name); got != want {
			return fmt.Errorf("looking at %s gave %q, want %q", name, got, want)
		}
		if got, want := answers[len(treePaths)+i], m.change(name); !slices.Contains(want, got) {
			return fmt.Errorf("changing %s gave %q, want one of %q", name, got, want)
		}
		var changed bool
		if slices.Contains(treeFolders, name) {
			changed = w.Exists(path.Join(tree, name, "new"))
		} else {
			changed = w.Read(path.Join(tree, name)) != name
		}
		if want := m.at(name) == writable; changed != want {
			return fmt.Errorf("%s changed on the host: %t, want %t", name, changed, want)
		}
	}
	return nil
}

// Pass -rapid.seed and -rapid.checks to explore other sets of rules.
func TestRandomRulesMatchTheKernel(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		jailtest.Must(t, seed.Set("1"))
	}
	jailtest.Must(t, flag.Set("rapid.nofailfile", "true"))

	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		tree := w.Outside + "/tree"
		alias := w.Symlink(tree, w.Root+"/alias")

		plantTree(t, w, tree)
		jailtest.Must(t, model{".": {writable}}.judge(w, tree, w.Try(survey(tree)...)))

		rapid.Check(t, func(rt *rapid.T) {
			flags, m := drawRules(rt, tree, alias)
			plantTree(t, w, tree)
			if err := m.judge(w, tree, w.TryIn(grant(flags...), survey(tree)...)); err != nil {
				rt.Fatalf("with %q: %v", flags, err)
			}
		})
	})
}
