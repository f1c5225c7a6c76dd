package sandbox

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/gitrepo"
	"github.com/jail/jail/internal/mount"
	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/internal/review"
	"github.com/jail/jail/internal/view"
)

// claimWork makes or resumes the policy's worktree or draft.
func (s *session) claimWork(ctx context.Context, p Policy) error {
	if p.Worktree == "" && p.Draft == "" {
		return nil
	}
	// The first steps of a plan find a draft's folder, and faults in the grants.
	pl := &plan{policy: p, view: view.New(), writableTops: map[string]bool{}, host: defaults.Host{Env: os.Environ(), Root: os.Getuid() == 0}}
	pl.cwd, _ = os.Getwd() // only a relative path needs it
	if err := cmp.Or(pl.placeHome(), pl.addGrants()); err != nil {
		return err
	}
	request, err := pl.workRequest()
	if err != nil {
		return err
	}
	store := workStore()
	// A discarded worktree's layer would fit a new one of its name, once that is made.
	if w, err := store.Check(request); err == nil && w.Kind == "" && request.Kind == review.Worktree {
		if err := recoverShares(store.Git, p.notify, w.Tree()); err != nil {
			return workError(cannotUse(request), err)
		}
	}
	run, err := store.Claim(ctx, request)
	if err != nil {
		return workError(cannotUse(request), err)
	}
	s.undo = append(s.undo, func() error {
		return workError("cannot remove the unused "+string(request.Kind)+" "+request.Name, run.End(context.WithoutCancel(ctx), s.ran.Load()))
	})
	return nil
}

func cannotUse(r review.Request) string { return "cannot use the " + string(r.Kind) + " " + r.Name }

// workRequest says which work the policy asks for, or why it cannot have it.
func (pl *plan) workRequest() (review.Request, error) {
	p := pl.policy
	if p.Draft == "" {
		here := pl.locate(".")
		r := review.Request{Name: p.Worktree, Kind: review.Worktree, Folder: here.Path}
		if here.Err != nil {
			return r, &SetupError{What: cannotUse(r), Err: here.Err, Hint: "start jail in a checkout"}
		}
		return r, nil
	}
	r := review.Request{Name: p.Draft, Kind: review.Draft}
	first := slices.IndexFunc(pl.grants, func(g grant) bool { return g.access == view.Writable && g.Mode.IsDir() })
	switch {
	case p.Worktree != "":
		return r, refuse(cannotUse(r), "a run has a draft or a worktree, not both", "drop --draft or --worktree")
	case !p.uses(LayerOverlay):
		return r, refuse(cannotUse(r), "a draft needs the namespaces and overlay layers", "drop --without, or use --worktree")
	case first < 0:
		return r, refuse(cannotUse(r), "there is no writable folder for it to cover", "add --rw DIR")
	}
	r.Folder = pl.grants[first].Path
	return r, nil
}

// addWork grants the worktree, or lays the draft over its folder.
func (pl *plan) addWork() error {
	if pl.policy.Worktree == "" && pl.policy.Draft == "" {
		return nil
	}
	request, err := pl.workRequest()
	if err != nil {
		return err
	}
	w, err := workStore().Check(request)
	if err != nil {
		return workError(cannotUse(request), err)
	}
	pl.before = append(pl.before, func(s *session) error { return workError(cannotUse(request), w.NoteJail(s.jail.PID())) })
	if request.Kind == review.Draft {
		return pl.addDraft(w, request)
	}
	return pl.addWorktree(w, request)
}

func (pl *plan) addDraft(w *review.Work, r review.Request) error {
	// It has the rank of the grant, so that --ro and --hide on the folder still win.
	pl.view.Put(view.Rule{Path: r.Folder, Access: view.Writable, Rank: view.Explicit, Folder: true, Layer: w.Layer(), Reason: "--draft " + r.Name})
	pl.before = append(pl.before, func(*session) error {
		for _, m := range pl.Mounts {
			if m.Kind == mount.Bind && m.Writable && view.Within(m.Source, r.Folder) {
				return refuse(cannotUse(r), "writes to "+m.Source+" would go past it", "drop the flag that names "+printable.Shell(m.Source))
			}
		}
		// Whatever changes in the folder during the run is the user's own doing.
		for _, guard := range pl.guards {
			guard.Exempt = append(guard.Exempt, r.Folder)
		}
		pl.absent = slices.DeleteFunc(pl.absent, func(e defaults.Entry) bool { return view.Within(e.Path, r.Folder) })
		return nil
	})
	return nil
}

func (pl *plan) addWorktree(w *review.Work, r review.Request) (err error) {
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

	repo, err := gitrepo.Find(r.Folder)
	if err != nil || repo == nil {
		return workError(cannotUse(r), cmp.Or(err, fs.ErrNotExist))
	}
	pl.followIntoWorktree(repo.Worktree, top)
	return nil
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
