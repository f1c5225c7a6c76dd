//go:build linux

package gitshare

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jail/jail/internal/gitrepo"
	"golang.org/x/sys/unix"
)

// Recover finishes the layers of runs that were killed, or whose import failed,
// and returns the outcomes of those that held changes. If worktrees are given,
// it leaves the changes of other worktrees alone. It passes over live layers,
// and goes on after an error.
func Recover(stateDir string, env gitrepo.Environment, worktrees ...string) ([]Outcome, error) {
	layers, err := openHost(filepath.Join(stateDir, layersName))
	if absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer layers.Close()
	names, err := layers.Readdirnames(-1)
	if absent(err) { // the last layer has just gone
		return nil, nil
	}
	var outcomes []Outcome
	errs := []error{err}
	for _, name := range names {
		if strings.HasSuffix(name, keptSuffix) {
			continue
		}
		l := &Layer{Dir: filepath.Join(layers.Name(), name)}
		out, err := l.recover(env, worktrees)
		if out != nil {
			outcomes = append(outcomes, *out)
		}
		errs = append(errs, err)
	}
	return outcomes, errors.Join(errs...)
}

func (l *Layer) recover(env gitrepo.Environment, worktrees []string) (*Outcome, error) {
	if err := l.acquire(unix.LOCK_EX | unix.LOCK_NB); absent(err) || errors.Is(err, unix.EWOULDBLOCK) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer l.release()
	text, err := readHost(l.Dir + "/" + recordName)
	if err != nil {
		return nil, err
	}
	if text == nil {
		return nil, l.remove()
	}
	// A layer of a later format may keep its changes elsewhere.
	if l.record, err = parseRecord(text); (err == nil || len(text) == 0) && l.untouched() {
		return nil, l.remove()
	}
	wanted := func(c checkout) bool { return slices.Contains(worktrees, c.Worktree) }
	if len(worktrees) > 0 && !slices.ContainsFunc(l.checkouts, wanted) {
		return nil, nil
	}
	if err == nil {
		var guards []*gitrepo.Guard
		if guards, err = l.guards(env); err == nil {
			return l.finishGuarded(guards)
		}
	}
	return nil, fmt.Errorf("cannot bring over git's changes from %s: %w", l.Dir, err)
}

// guards stand in for those of the run, which died with it.
func (l *Layer) guards(env gitrepo.Environment) (guards []*gitrepo.Guard, err error) {
	for _, c := range l.checkouts {
		if _, err := os.Stat(c.Worktree); absent(err) {
			continue
		}
		guard, err := c.Guard(env, c.Worktree)
		if err != nil {
			return nil, err
		}
		guards = append(guards, guard)
	}
	return guards, nil
}

// finishGuarded vets the repositories that a new index leads git into.
func (l *Layer) finishGuarded(guards []*gitrepo.Guard) (*Outcome, error) {
	out, err := l.finish()
	if err != nil && !out.Staged {
		return nil, err
	}
	writable := func(path string) bool {
		return slices.ContainsFunc(l.checkouts, func(c checkout) bool { return strings.HasPrefix(path+"/", c.Worktree+"/") })
	}
	for _, guard := range guards {
		findings, checkErr := guard.Check(writable)
		out.SetAside, err = append(out.SetAside, findings...), errors.Join(err, checkErr)
	}
	return &out, err
}
