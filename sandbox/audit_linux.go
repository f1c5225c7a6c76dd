package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/jail/jail/internal/audit"
	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/internal/view"
	"golang.org/x/sys/unix"
)

// addAudit plans the jail's events, and keeps their log out of commands' reach.
func (pl *plan) addAudit() error {
	p := pl.policy
	if p.Audit == "" && p.Observe == nil {
		return nil
	}
	a := &auditor{policy: p}
	if p.Audit != "" {
		t, err := pl.locateLog()
		if err != nil {
			return err
		}
		a.path = t.Path
		pl.view.Add(t, view.Rule{Access: view.Hidden, Rank: view.Fixed, Reason: p.reason("audit", p.Audit)})
	}
	pl.audit = a
	pl.onDenial = append(pl.onDenial, a.denied)
	pl.policy.Notify = func(n Notice) {
		a.noticed(n)
		p.notify(n)
	}
	if p.Approve != nil {
		pl.policy.Approve = func(ctx context.Context, host string) bool { return p.Approve(ctx, host) && a.widen(host) == nil }
	}
	// The first to open is the last to close, after every notice of the others.
	pl.before = slices.Insert(pl.before, 0, pl.openAudit)
	pl.after = append(pl.after, func(*session) error {
		if a.file != nil && !a.file.IsAt(a.path) {
			return refuse(a.cannot(), "it was moved while the jail was set up", "try again")
		}
		for _, n := range pl.notices {
			a.noticed(n)
		}
		return nil
	})
	return nil
}

// locateLog returns the log as it will be when the jail is built.
func (pl *plan) locateLog() (view.Target, error) {
	const hint = "give --audit a file in a folder that you can write"
	name := pl.policy.Audit
	t, what := pl.locate(name), "cannot keep the audit log "+name
	switch {
	case !pl.policy.uses(LayerNamespaces):
		return t, refuse(what, "without namespaces, nothing keeps a command from altering it", "leave out --audit, or --without namespaces")
	case pl.throughWritableLink(t):
		// Even within the grant: it could lead to a script, or to an empty decoy.
		return t, refuse(what, "a link in a writable grant leads it to "+t.Path, "if you mean that, name "+printable.Shell(t.Path)+" itself")
	case t.Err == nil && !t.Mode.IsRegular() || strings.HasSuffix(name, "/") || view.Within(t.Path, "/proc") || view.Within(t.Path, "/sys"):
		return t, refuse(what, audit.ErrNotRegular.Error(), hint+"; tail -f follows it")
	case t.Err == nil:
		t.Err = unix.Access(t.Path, unix.R_OK|unix.W_OK)
	case errors.Is(t.Err, fs.ErrNotExist) && path.IsAbs(t.Path):
		if t.Err = nil; !slices.Contains(pl.folders, path.Dir(t.Path)) {
			t.Err = unix.Access(path.Dir(t.Path), unix.W_OK|unix.X_OK)
		}
	}
	if t.Err != nil {
		return t, &SetupError{What: what, Err: t.Err, Hint: hint}
	}
	return t, nil
}

// openAudit makes the log, which has to exist before it can be masked.
func (pl *plan) openAudit(s *session) (err error) {
	a := pl.audit
	if a.path != "" {
		if a.file, err = audit.Open(a.path); err != nil {
			return &SetupError{What: a.cannot(), Err: err, Hint: "give --audit a file of its own, in a folder that you can write"}
		}
	}
	s.undo = append(s.undo, a.close)
	if pl.network != nil {
		pl.network.observers = append(pl.network.observers, a.connected)
	}
	return a.open(pl.resolved())
}
