//go:build linux

package warm

import (
	"path/filepath"
	"slices"

	"github.com/jail/jail/internal/view"
	"github.com/jail/jail/sandbox"
)

// places decides where a command starts. That is a convenience, and no guard:
// the jail refuses a folder that it does not have.
type places struct {
	// folder is the one that a listing shows.
	folder string
	// writable are the first of the grants.
	grants, writable []string
	// follow says that commands start in the client's folder, if it is granted.
	follow bool
}

func newPlaces(policy sandbox.Policy) places {
	p := places{follow: policy.Dir == "" && policy.Worktree == ""}
	for _, grant := range slices.Concat(policy.ReadWrite, policy.ReadOnly) {
		p.grants = append(p.grants, realPath(grant))
	}
	p.writable = p.grants[:len(policy.ReadWrite)]
	if policy.Worktree != "" {
		p.folder = realPath(".")
	} else if len(p.grants) > 0 {
		p.folder = p.grants[0]
	}
	return p
}

// realPath returns "" for a path that does not exist.
func realPath(name string) string {
	name, err := filepath.Abs(name)
	if err == nil {
		name, err = filepath.EvalSymlinks(name)
	}
	if err != nil {
		return ""
	}
	return name
}

// choose returns [sandbox.Cmd.Dir] for a client in cwd that asks for dir.
func (p places) choose(cwd, dir string) string {
	if filepath.IsAbs(dir) || cwd == "" || dir == "" && !p.follow {
		return dir
	}
	there := realPath(filepath.Join(realPath(cwd), dir))
	if there != "" && slices.ContainsFunc(p.grants, func(grant string) bool { return grant != "" && view.Within(there, grant) }) {
		return there
	}
	return dir
}
