package sandbox

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/jail/jail/internal/view"
)

// A lack is a denial that has yet to be grouped and vetted.
type lack struct {
	Denial
	rule *view.Rule // the one in the way, if it is about a path
	// probe says that programs mostly do without it.
	probe bool
	// glance says that a folder was only looked for, and not into.
	glance bool
	// order is when it was last tried.
	order int
}

// maxLacks bounds the subjects of each class in a tally, so that a flood of one
// class hides nothing of another.
const maxLacks = 2048

type lackClass struct {
	kind              DenialKind
	credential, probe bool
}

// A tally counts lacks. It is safe for concurrent use.
type tally struct {
	mu         sync.Mutex
	lacks      map[lackClass]map[string]lack
	seen       int
	overflowed bool
}

func (t *tally) add(l lack) {
	t.mu.Lock()
	defer t.mu.Unlock()
	class := lackClass{l.Kind, l.Credential, l.probe}
	if t.lacks == nil {
		t.lacks = map[lackClass]map[string]lack{}
	}
	if t.lacks[class] == nil {
		t.lacks[class] = map[string]lack{}
	}
	old, known := t.lacks[class][l.Subject]
	if !known && len(t.lacks[class]) == maxLacks {
		t.overflowed = true
		return
	}
	if known && len(old.Value) < len(l.Value) {
		l.Value = old.Value // the folder, which removing the file takes
	}
	t.seen++
	l.Count, l.order, l.glance = old.Count+1, t.seen, l.glance && (old.glance || !known)
	t.lacks[class][l.Subject] = l
}

// forget drops what the command has turned out not to need from the host.
func (t *tally) forget(subject string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for class, lacks := range t.lacks {
		if !class.credential {
			delete(lacks, subject)
		}
	}
}

func (t *tally) drain(withProbes bool) (all []lack, overflowed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for class, lacks := range t.lacks {
		if withProbes || !class.probe {
			all = slices.AppendSeq(all, maps.Values(lacks))
		}
	}
	slices.SortFunc(all, func(a, b lack) int { return cmp.Compare(a.order, b.order) })
	t.lacks = nil
	return all, t.overflowed
}

// condense vets lacks, makes one of those that one grant would meet, and ranks them.
func (a *advisor) condense(lacks []lack) []Denial {
	var rest []lack
	grants := grantSet{}
	for _, l := range lacks {
		switch {
		case l.Credential:
			l.Flag, l.Value, l.Warning = "", "", "jail proposes no grant of a credential; --secret lets a command use a token without seeing it"
		case l.rule != nil:
			l.Denial = a.vet(l.Denial, l.rule)
		}
		if l.Warning == "" && (l.Flag == "ro" || l.Flag == "rw") {
			grants.add(l)
		} else {
			rest = append(rest, l)
		}
	}
	grants.dropGlances()
	a.gather(grants)
	grants.absorb()
	lacks = slices.AppendSeq(mergeAlike(rest), maps.Values(grants))
	// What a command tried last is the likeliest to have stopped it.
	slices.SortFunc(lacks, func(a, b lack) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.order, a.order)) })
	denials := make([]Denial, len(lacks))
	for i, l := range lacks {
		denials[i] = l.Denial
	}
	return denials
}

func (l lack) rank() int {
	switch {
	case l.Credential:
		return 0
	case l.probe:
		return 3
	case l.Kind == DenialRead:
		return 2
	}
	return 1
}

// merge makes l stand for another lack too.
func (l lack) merge(other lack) lack {
	if l.Subject != other.Subject {
		l.Subject = l.Value
	}
	l.Count, l.order = l.Count+other.Count, max(l.order, other.order)
	l.probe, l.glance = l.probe && other.probe, l.glance && other.glance
	return l
}

// mergeAlike makes one of the lacks of paths that have the same grant and warning.
func mergeAlike(lacks []lack) (merged []lack) {
	index := map[Denial]int{}
	for _, l := range lacks {
		key := Denial{Kind: l.Kind, Flag: l.Flag, Value: l.Value, Warning: l.Warning}
		if i, ok := index[key]; ok && l.rule != nil && l.Value != "" {
			merged[i] = merged[i].merge(l)
			continue
		}
		index[key], merged = len(merged), append(merged, l)
	}
	return merged
}

// A grantSet holds the lacks that --ro or --rw would meet, by the path to grant.
type grantSet map[string]lack

func (s grantSet) add(l lack) {
	if old, ok := s[l.Value]; ok && old.Flag == "rw" {
		l = old.merge(l)
	} else if ok {
		l = l.merge(old)
	}
	s[l.Value] = l
}

// dropGlances leaves out the folders that are on the way to another grant.
func (s grantSet) dropGlances() {
	for name := range s {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			if s[dir].glance {
				delete(s, dir)
			}
		}
	}
}

// gather adds a folder for each crowd of grants in it, or one level further down.
func (a *advisor) gather(s grantSet) {
	const crowd = 5
	type folder struct{ flag, path string }
	members := map[folder][]string{}
	for name, l := range s {
		if !l.rule.Masks() && !isDotEnv(name) {
			parent, above := folder{l.Flag, path.Dir(name)}, folder{l.Flag, path.Dir(path.Dir(name))}
			members[parent], members[above] = append(members[parent], name), append(members[above], name)
		}
	}
	deepestFirst := func(a, b folder) int {
		return cmp.Or(cmp.Compare(len(b.path), len(a.path)), strings.Compare(b.flag+b.path, a.flag+a.path))
	}
	for _, f := range slices.SortedFunc(maps.Keys(members), deepestFirst) {
		names := slices.DeleteFunc(members[f], func(name string) bool { return s[name].Flag != f.flag })
		// The folder above a project holds the user's other projects.
		if len(names) < crowd || path.Dir(f.path) == "/" || slices.ContainsFunc(a.plan.grants, func(g grant) bool { return view.Within(g.Path, f.path) }) {
			continue
		}
		whole := s[slices.Min(names)]
		whole.Subject, whole.Value, whole.Count = f.path, f.path, 0
		if a.vet(whole.Denial, whole.rule).Warning != "" {
			continue
		}
		for _, name := range names {
			whole = whole.merge(s[name])
			delete(s, name)
		}
		s.add(whole)
	}
}

// absorb merges each grant into the outermost that gives as much. Left beneath
// --rw, an --ro would take writing away.
func (s grantSet) absorb() {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(s))) {
		l := s[name]
		// A folder's grant would leave a mask in place, and hide a .env at its top.
		if l.rule.Masks() || isDotEnv(name) {
			continue
		}
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			if outer, ok := s[dir]; ok && (outer.Flag == "rw" || l.Flag == "ro") && (l.rule == outer.rule || !l.rule.Shows()) {
				s[dir] = outer.merge(l)
				delete(s, name)
				break
			}
		}
	}
}
