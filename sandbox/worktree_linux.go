package sandbox

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/jail/jail/internal/gitrepo"
	"github.com/jail/jail/internal/review"
	"github.com/jail/jail/internal/view"
)

func (pl *plan) addWorktree(w *review.Work, r review.Request) error {
	repo, err := gitrepo.Find(r.Folder)
	if err != nil || repo == nil {
		return workError(cannotUse(r), cmp.Or(err, fs.ErrNotExist))
	}
	if err := pl.moveGrants(w, repo.Worktree); err != nil {
		return err
	}
	pl.noteWritesPast(r.Name, repo.Worktree, w.Tree())

	top := w.Tree()
	rule := view.Rule{Rank: view.Fixed, Reason: "--worktree " + r.Name}
	if w.Kind == "" { // the policy is only being shown
		rule.Path, rule.Access, rule.Folder = top, view.Writable, true
		pl.view.Put(rule)
		pl.policy.Dir = top
		return nil
	}
	g := grant{Target: pl.view.Resolve(top), spelled: top, access: view.Writable}
	if g.names, err = listFolder(g.Path); err != nil {
		return &SetupError{What: cannotUse(r), Err: err, Hint: "jail discard " + r.Name + " removes what is left of it"}
	}
	pl.grant(g, rule)
	pl.followIntoWorktree(repo.Worktree, top)
	return nil
}

// moveGrants makes --rw and --ro paths in the checkout mean the same paths in
// the worktree, where it has them. The grants have been checked as they were
// given, and are then added anew.
func (pl *plan) moveGrants(w *review.Work, checkout string) error {
	p := pl.policy
	p.ReadWrite, p.ReadOnly, p.origins = nil, nil, map[setting]string{}
	maps.Copy(p.origins, pl.policy.origins)
	var staying []string // the writable grants that are not moved
	var foreseen []view.Rule
	moved := false
	for _, g := range pl.grants { // the writable ones come first
		flag, list := "rw", &p.ReadWrite
		if g.access == view.ReadOnly {
			flag, list = "ro", &p.ReadOnly
		} else if g.access != view.Writable {
			continue
		}
		twin := pl.twinOf(g, w, checkout)
		// Where the checkout can still be written, --ro has to hold there too.
		if twin == "" || slices.ContainsFunc(staying, func(top string) bool { return g.access == view.ReadOnly && view.Within(g.Path, top) }) {
			if *list = append(*list, g.spelled); g.access == view.Writable {
				staying = append(staying, g.Path)
			}
		}
		switch moved = moved || twin != ""; {
		case twin == "" || twin == w.Tree():
		case w.Kind == "":
			foreseen = append(foreseen, view.Rule{Path: twin, Access: g.access, Rank: view.Explicit, Folder: g.Mode.IsDir(), Reason: p.reason(flag, g.spelled)})
		default:
			*list, p.origins[setting{flag, twin}] = append(*list, twin), p.origins[setting{flag, g.spelled}]
		}
	}
	if !moved {
		return nil
	}
	pl.policy, pl.view, pl.grants, pl.writableTops = p, view.New(), nil, map[string]bool{}
	if err := cmp.Or(pl.placeHome(), pl.addGrants()); err != nil {
		return err
	}
	for _, rule := range foreseen {
		pl.view.Put(rule)
	}
	return nil
}

// twinOf returns the path in the worktree that a grant stands for, or "".
func (pl *plan) twinOf(g grant, w *review.Work, checkout string) string {
	top := w.Tree()
	if g.Path == checkout && g.access == view.Writable {
		return top
	}
	name, inside := strings.CutPrefix(g.Path, checkout+"/")
	if !inside || view.Within(g.Path, top) || view.Within(g.Path, checkout+"/.git") {
		return ""
	}
	twin := top + "/" + name
	if w.Kind == "" {
		if !w.WouldHave(context.Background(), checkout, name) {
			return ""
		}
	} else if t := pl.view.Resolve(twin); t.Err != nil || len(t.Links) > 0 { // a command's link must not aim a grant
		return ""
	}
	return twin
}

// noteWritesPast names the grants through which a command can write the checkout.
func (pl *plan) noteWritesPast(name, checkout, top string) {
	for _, g := range pl.grants {
		if g.access != view.Writable || view.Within(g.Path, top) || !view.Within(g.Path, checkout) && !view.Within(checkout, g.Path) {
			continue
		}
		reached := checkout
		if view.Within(g.Path, checkout) {
			reached = g.Path
		}
		pl.notices = append(pl.notices, Notice{
			Kind: NoticeWeaker, Subject: g.Path,
			Message: pl.policy.reason("rw", g.spelled) + " lets the command write " + reached + " itself, past the worktree " + name + " and its review",
			Hint:    "drop that grant, or make it --ro",
		})
	}
}

// followIntoWorktree makes the folder to start in, and what is hidden, mean in
// the worktree what they would have meant in the checkout.
func (pl *plan) followIntoWorktree(checkout, top string) {
	twin := func(name string) (string, bool) {
		at := pl.locate(name).Path
		return path.Join(top, strings.TrimPrefix(at, checkout)), view.Within(at, checkout) && !view.Within(at, top)
	}
	for _, name := range pl.policy.Hidden {
		if hidden, ok := twin(name); ok && !strings.HasPrefix(name, "**") {
			pl.policy.Hidden = append(slices.Clip(pl.policy.Hidden), hidden)
		}
	}
	if dir, ok := twin(cmp.Or(pl.policy.Dir, ".")); ok {
		if t := pl.view.Resolve(dir); pl.policy.Dir != "" || t.Mode.IsDir() && view.Within(t.Path, top) {
			pl.policy.Dir = dir
		}
	}
}
