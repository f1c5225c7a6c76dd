package sandbox

import (
	"cmp"
	"context"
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
	pl := blankPlan(p, launch{})
	if err := cmp.Or(pl.placeHome(), pl.addGrants()); err != nil {
		return err
	}
	request, err := pl.workRequest()
	if err != nil {
		return err
	}
	store := pl.workStore()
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

// workStore returns the store, which then runs no git from the plan's grants.
func (pl *plan) workStore() review.Store {
	store := workStore()
	store.Writable = pl.writable
	return store
}

// foreseeWork finds what would refuse a launch its work, and changes nothing.
func (pl *plan) foreseeWork(ctx context.Context) error {
	if pl.policy.Worktree == "" && pl.policy.Draft == "" {
		return nil
	}
	request, err := pl.workRequest()
	if err != nil {
		return err
	}
	store := pl.workStore()
	w, err := store.Foresee(ctx, request)
	if err == nil {
		err = foreseeFolder(store.Dir)
	}
	if err == nil && request.Kind == review.Draft {
		return pl.checkDraft(w, request)
	}
	return workError(cannotUse(request), err)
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
	w, err := pl.workStore().Check(request)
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
	// A .git file that leads nowhere is reported with the repositories.
	if repo, _ := gitrepo.Find(r.Folder); repo != nil && repo.Linked() && repo.Worktree == r.Folder && !pl.writable(repo.CommonDir) {
		pl.notices = append(pl.notices, Notice{
			Kind: NoticeGitReadOnly, Subject: repo.CommonDir,
			Message: "git cannot commit in the draft " + r.Name + ", because its data in " + repo.CommonDir + " lies outside it",
			Hint:    "commit after jail apply, or use --worktree",
		})
	}
	pl.before = append(pl.before, func(*session) error {
		if err := pl.checkDraft(w, r); err != nil {
			return err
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

// checkDraft refuses the mounts that do not go with a draft.
func (pl *plan) checkDraft(w *review.Work, r review.Request) error {
	for _, m := range pl.Mounts {
		if m.Kind == mount.Bind && m.Writable && view.Within(m.Source, r.Folder) {
			return refuse(cannotUse(r), "writes to "+m.Source+" would go past it", "drop the flag that names "+printable.Shell(m.Source))
		}
		if name, inside := strings.CutPrefix(m.Path, r.Folder+"/"); inside && !m.Create && w.Displaces(name) {
			return refuse(cannotUse(r), "it has deleted or replaced "+m.Path+", which this run has to hide or protect",
				"drop the flag that names that path, if there is one; or see jail diff "+r.Name+", and apply or discard the draft")
		}
	}
	return nil
}
