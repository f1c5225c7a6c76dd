//go:build linux

// Package review keeps a command's changes apart from the user's folder until
// the user applies them.
//
// A draft is the upper layer of an overlay, and a worktree is a checkout of its
// own. Either has a baseline, which says what each path held before the work
// touched it. From there on the two are alike: a path that differs from the
// baseline is an edit, and an edit to a path that the user has changed too is a
// conflict.
package review

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jail/jail/internal/gitrepo"
	"github.com/jail/jail/internal/review/tree"
	"github.com/jail/jail/internal/tenant"
)

// An Error is a refusal, and what to do about it.
type Error struct {
	Err  error
	Hint string
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

func refuse(why, hint string) error { return &Error{errors.New(why), hint} }

type noWork struct{}

func (noWork) Error() string { return "there is no such work" }
func (noWork) Unwrap() error { return fs.ErrNotExist }

// A Store holds all of one user's work.
type Store struct {
	// Dir is absolute and free of links. It need not exist.
	Dir string
	Git gitrepo.Environment
	// Writable, if set, reports whether a run's grants hold a path.
	Writable func(name string) bool
}

// A Work is one draft or worktree.
type Work struct {
	Name string
	Record

	store Store
	dir   string
	lock  *os.File // nil unless the work is held
}

// CheckName accepts what is safe as a file's name, a branch's and a shell word.
func CheckName(name string) error {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > 64 || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"._-") != "" ||
		strings.Contains(name, "..") || strings.HasSuffix(name, ".") || strings.HasSuffix(name, ".lock") {
		return refuse("that is not a valid name",
			"use up to 64 letters, digits, dots, - and _, as in fix-login: a letter or digit first, no .., and no . or .lock last")
	}
	return nil
}

// Names lists the store's folders, including those with no work in them.
func (s Store) Names() ([]string, error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, e := range entries {
		if e.IsDir() && CheckName(e.Name()) == nil {
			names = append(names, e.Name())
		}
	}
	return names, err
}

// Locate says where a work is or would be, and reads nothing.
func (s Store) Locate(name string) (*Work, error) {
	return &Work{Name: name, store: s, dir: filepath.Join(s.Dir, name)}, CheckName(name)
}

// Find reads a work without holding it. The error for none is [fs.ErrNotExist].
func (s Store) Find(name string) (*Work, error) {
	w, err := s.Locate(name)
	if err != nil {
		return nil, err
	}
	if err := w.load(); err != nil {
		return nil, err
	}
	if w.Kind == "" || w.Making {
		return nil, &Error{noWork{}, "jail list shows what there is"}
	}
	return w, nil
}

// Hold is Find for a work that nobody else may use until [Work.Release].
func (s Store) Hold(ctx context.Context, name string) (*Work, error) {
	if _, err := s.Find(name); err != nil {
		return nil, err
	}
	w, err := s.hold(ctx, name)
	if err == nil && w.Kind == "" {
		return nil, errors.Join(noWork{}, w.Remove(ctx))
	}
	return w, err
}

// hold clears away what a killed jail left half made or half removed. If the
// result has no Kind, its folder holds nothing but the lock.
func (s Store) hold(ctx context.Context, name string) (*Work, error) {
	w, err := s.Locate(name)
	if err != nil {
		return nil, err
	}
	if err := w.acquire(ctx); err != nil {
		return nil, err
	}
	if err = w.load(); err == nil {
		err = tenant.Wait(ctx, w.dir)
	}
	if err == nil && (w.Kind == "" || w.Making) {
		err = w.empty(ctx)
	}
	if err != nil {
		w.Release()
		return nil, err
	}
	return w, nil
}

// A Request says which work a run wants.
type Request struct {
	Name string
	Kind Kind
	// Folder is what a draft covers, or is somewhere in a worktree's checkout.
	// It is free of links.
	Folder string
}

// Check finds the faults that Claim would, as far as it can without an effect.
// The work has no Kind if it is new.
func (s Store) Check(r Request) (*Work, error) {
	w, err := s.Locate(r.Name)
	if err != nil {
		return nil, err
	}
	if err := w.load(); err != nil {
		return nil, err
	}
	if w.Making {
		w.Record = Record{}
	}
	return w, w.admit(r)
}

// Foresee is Check with the faults that take longer to find, or that may pass.
func (s Store) Foresee(ctx context.Context, r Request) (*Work, error) {
	w, err := s.Check(r)
	switch {
	case err != nil:
		return nil, err
	case w.Running():
		return nil, inUse()
	case w.Kind != "" || r.Kind != Worktree:
		return w, nil
	}
	if _, err := os.Stat(w.dir + "/" + recordFile); err == nil {
		return w, nil // half made: Claim clears it away, with its branch
	}
	_, _, err = w.findStart(ctx, r.Folder)
	return w, err
}

func (w *Work) admit(r Request) error {
	same := string(w.Target) == r.Folder
	if r.Kind == Worktree {
		repo, err := findCheckout(r.Folder)
		if err != nil {
			return err
		}
		same = string(w.Repository) == repo.CommonDir
	}
	switch {
	case w.Kind == "":
		return nil
	case w.Kind != r.Kind || !same:
		return refuse(fmt.Sprintf("the name is in use for a %s of %s", w.Kind, w.Target), "choose another name, or apply or discard that work")
	case w.Applying != nil:
		return refuse("it is partly applied", "jail apply "+w.Name+" finishes the job")
	}
	return nil
}

// Claim makes or resumes a work, and marks it as running until [Run.End].
func (s Store) Claim(ctx context.Context, r Request) (*Run, error) {
	if _, err := s.Check(r); err != nil {
		return nil, err
	}
	w, err := s.hold(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	run := &Run{work: w, fresh: w.Kind == ""}
	if err := run.begin(ctx, r); err != nil {
		_ = run.End(ctx, false) // what stays is prune's to remove, and err says why
		return nil, err
	}
	return run, nil
}

// A Run is a work that a jail is using.
type Run struct {
	work  *Work
	fresh bool
	// index is a draft's git index as it was at the start. Git replaces the file
	// rather than writes to it.
	index *os.File
}

func (run *Run) begin(ctx context.Context, r Request) error {
	w := run.work
	err := w.admit(r)
	switch {
	case err != nil:
	case r.Kind == Draft:
		err = run.beginDraft(r.Folder)
	case run.fresh:
		err = w.makeWorktree(ctx, r.Folder)
	}
	if err != nil {
		return err
	}
	return w.markRunning()
}

// NoteJail notes the first process of the jail that has claimed the work, so that if
// jail is killed, whoever holds the work next waits for it to end.
func (w *Work) NoteJail(pid int) error { return tenant.Note(w.dir, pid) }

// End lets go of the work, once the jail's processes are gone. A new one in
// which no command ran is removed.
func (run *Run) End(ctx context.Context, ran bool) error {
	defer run.index.Close()
	if run.fresh && !ran {
		return run.work.Remove(ctx)
	}
	defer run.work.Release()
	if run.work.Kind == Draft {
		// If this fails, as on a full disk, Since stays in the record, and whoever
		// reads the draft next takes the baseline instead.
		_ = run.work.settle(ctx, run.index)
	}
	return nil
}

// Remove deletes a work that is held, and releases it.
func (w *Work) Remove(ctx context.Context) error {
	defer w.Release()
	if err := w.empty(ctx); err != nil {
		return err
	}
	if err := os.Remove(w.dir + "/" + lockFile); err != nil {
		return err
	}
	_ = os.Remove(w.dir) // another jail may have begun a work of this name
	return nil
}

// empty removes the record before the files, so that half a work never passes
// for a whole one. It needs no room on the disk.
func (w *Work) empty(ctx context.Context) (err error) {
	if w.Kind == Worktree {
		if err := w.unregister(ctx); err != nil {
			return err
		}
	}
	t, err := tree.Open(w.dir, tree.Write)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	names, err := t.List(".")
	if err != nil {
		return err
	}
	for _, name := range append([]string{recordFile}, names...) {
		if name != lockFile {
			if err := t.RemoveAll(name); err != nil {
				return err
			}
		}
	}
	w.Record = Record{}
	return nil
}

// Prune removes the work of that name if it has nothing to apply, or if all is
// set, and whatever a killed jail left under the name. It spares what is in use.
func (s Store) Prune(ctx context.Context, name string, all bool) (removed bool, err error) {
	w, err := s.hold(ctx, name)
	if errors.Is(err, ErrRunning) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer w.Release()
	if w.Kind == "" {
		return false, w.Remove(ctx)
	}
	if w.Applying != nil && w.Applying.Begun {
		return false, nil // only its own apply or discard reports what it finds
	}
	if !all {
		if size, err := w.Measure(ctx); err != nil || size != (Size{}) {
			return false, err
		}
		strays := false
		if err := w.eachStray(ctx, func(string) error { strays = true; return nil }); err != nil || strays {
			return false, err
		}
	}
	_, err = w.Discard(ctx)
	return err == nil, err
}
