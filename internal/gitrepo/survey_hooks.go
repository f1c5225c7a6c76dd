//go:build linux

package gitrepo

import (
	"io/fs"
	"strings"
)

// hookNames are the hooks of githooks(5).
const hookNames = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit
prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive
update proc-receive post-receive post-update reference-transaction push-to-checkout pre-auto-gc
post-rewrite sendemail-validate fsmonitor-watchman p4-changelist p4-prepare-changelist
p4-post-changelist p4-pre-submit post-index-change`

// hooksPaths surveys every core.hooksPath, for hooks that run in the folder top.
func (s *survey) hooksPaths(local config, top string) {
	for _, path := range append(local.hooksPaths(), s.userHooks...) {
		s.hooks(s.env.expand(path, top), top)
	}
}

// hooks surveys a folder of hooks, which run in the folder top.
func (s *survey) hooks(path, top string) {
	dir := s.find(path)
	if !dir.isFolder() || !s.first("hooks", path) {
		return
	}
	// A folder that holds the whole worktree cannot be made read-only.
	if within(top, dir.path) || len(s.tops) > 0 && within(s.tops[0], dir.path) {
		for name := range strings.FieldsSeq(hookNames) {
			s.item(roleHook, dir.path+"/"+name, "")
		}
		return
	}
	s.item(roleHooks, path, "")
	for _, e := range s.list(dir) {
		if e.Type() == fs.ModeSymlink && !s.find(dir.path+"/"+e.Name()).isFolder() {
			s.item(roleHook, dir.path+"/"+e.Name(), "")
		}
	}
	// Husky's hooks in .husky/_ only call their namesakes in .husky.
	if parent, ok := strings.CutSuffix(dir.path, "/.husky/_"); ok {
		s.item(roleHooks, parent+"/.husky", "")
	}
}

func (c config) hooksPaths() (paths []string) {
	for _, s := range c {
		if s.key == "core.hookspath" {
			paths = append(paths, s.value)
		}
	}
	return paths
}
