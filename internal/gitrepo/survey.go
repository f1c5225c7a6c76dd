//go:build linux

package gitrepo

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A role is what git does with a file.
type role int

const (
	roleConfig     role = iota
	roleHooks           // a folder of hooks
	roleHook            // a hook that its folder does not cover
	roleData            // runs nothing, but a link here would have a secret read
	rolePointer         // a .git file
	roleCommonDir       // a commondir file
	roleAlternates      // names other repositories' objects
	roleBareHead        // makes a worktree pass for a bare repository
	roleTodo            // the remaining steps of a rebase
	roleStrategy        // names the merge program of a rebase
	roleOptions         // the same for a cherry-pick
	roleIndex           // an index that cannot be read
)

// An item is one path that git consults.
type item struct {
	role     role
	spelling string // as git would spell it
	place
	gitDir string // the git folder that it belongs to, if any
}

// A survey visits every path through which git could be made to run a program.
// It is the same walk before a run and after it, so nothing is trusted as the
// user's at one launch that was not vetted at the end of the last. Each item
// is visited before it is read, which lets a visit set it aside.
type survey struct {
	resolver
	env   Environment
	visit func(item)
	// earlier holds what the survey before the run read, if this one is after it.
	earlier, read readings

	seen      map[[2]string]bool
	userHooks []string // core.hooksPath values that apply to every repository
	errs      []error
}

// readings are parsed files, by path.
type readings struct {
	configs map[string]reading[config]
	indexes map[string]reading[[]string] // the nested repositories
}

type reading[T any] struct {
	stamp
	content T
}

// run surveys the user's own files, r if it is not nil, and the given folders.
func (s *survey) run(r *Repository, tops []string) error {
	s.folders, s.seen = map[string]stamp{}, map[[2]string]bool{}
	s.read = readings{map[string]reading[config]{}, map[string]reading[[]string]{}}
	s.userFiles()
	if r != nil {
		if r.Worktree != "" {
			s.worktree(r.Worktree)
		}
		s.gitDir(r.GitDir, r.Worktree)
	}
	for _, top := range tops {
		s.worktree(top)
	}
	return errors.Join(s.errs...)
}

// fail notes an error. The survey goes on, so that one fault cannot hide others.
func (s *survey) fail(err error) {
	if err != nil && !absent(err) {
		s.errs = append(s.errs, err)
	}
}

// first reports whether a step is being taken for the first time.
func (s *survey) first(step, path string) bool {
	key := [2]string{step, path}
	defer func() { s.seen[key] = true }()
	return !s.seen[key]
}

func (s *survey) find(path string) place {
	if path == "" {
		return place{}
	}
	at, err := s.resolve(path)
	s.fail(err)
	return at
}

// item visits a path, and returns what is there afterwards.
func (s *survey) item(role role, path, gitDir string) place {
	at := s.find(path)
	if !at.exists() {
		return at
	}
	s.visit(item{role, path, at, gitDir})
	if s.earlier.configs != nil {
		return s.find(path)
	}
	return at
}

func (s *survey) list(dir place) []fs.DirEntry {
	if !dir.isFolder() {
		return nil
	}
	entries, err := readFolder(dir.path)
	if errors.Is(err, unix.EACCES) {
		if !s.unlock(dir.path) {
			return nil
		}
		entries, err = readFolder(dir.path)
	}
	s.fail(err)
	return entries
}

func (s *survey) userFiles() {
	var user config
	for _, path := range s.env.configFiles() {
		user = append(user, s.config(path, "")...)
	}
	variables, err := s.env.settings()
	s.fail(err)
	user = append(user, s.withIncludes(variables, "", "", 0)...)
	s.userHooks = user.hooksPaths()
	for _, path := range s.userHooks {
		s.hooks(s.env.expand(path, ""), "")
	}
	ignore, attributes := patternFiles()
	for _, f := range []patternFile{ignore, attributes} {
		s.item(roleData, f.path(s.env, user), "")
	}
}

// config returns the settings of a file and of all that it may include: a
// condition that is false now can be true at the user's next command.
func (s *survey) config(path, gitDir string) config { return s.included(path, gitDir, 0) }

func (s *survey) included(path, gitDir string, depth int) config {
	if depth > maxIncludeDepth || depth > 0 && !s.first("include "+gitDir, path) {
		return nil
	}
	at := s.item(roleConfig, path, gitDir)
	if !at.isFile() {
		return nil
	}
	r, ok := s.read.configs[at.path]
	if !ok {
		r = s.earlier.configs[at.path]
	}
	if r.stamp != at.stamp {
		c, err := readConfig(at.path)
		if !unreachable(err) {
			s.fail(err)
		}
		r = reading[config]{at.stamp, c}
	}
	s.read.configs[at.path] = r
	dir, _ := filepath.Split(path)
	return s.withIncludes(r.content, dir, gitDir, depth)
}

func (s *survey) withIncludes(c config, dir, gitDir string, depth int) config {
	all := c[:len(c):len(c)]
	for _, setting := range c {
		if _, ok := setting.include(); ok {
			all = append(all, s.included(s.env.expand(setting.value, dir), gitDir, depth+1)...)
		}
	}
	return all
}

func (c config) hooksPaths() (paths []string) {
	for _, s := range c {
		if s.key == "core.hookspath" {
			paths = append(paths, s.value)
		}
	}
	return paths
}

// worktree surveys a folder in which the user may run git.
func (s *survey) worktree(path string) {
	top := s.find(path)
	if !top.isFolder() || !s.first("worktree", top.path) {
		return
	}
	dotGit := s.find(top.path + "/.git")
	hasGit := dotGit.exists()
	if dotGit.isFile() {
		if s.item(rolePointer, top.path+"/.git", "").isFile() {
			// Git refuses a pointer that cannot be read.
			target, _ := readPointer(top.path+"/.git", "gitdir: ")
			dotGit = s.find(target)
		}
	}
	if dotGit.isFolder() {
		s.gitDir(dotGit.path, top.path)
	}
	// Git falls back on the folder itself once .git is damaged.
	if s.find(top.path+"/HEAD").exists() || exists(top.path+"/HEAD") {
		if hasGit && isGitDir(top.path) {
			s.item(roleBareHead, top.path+"/HEAD", top.path)
		}
		if isGitDir(top.path) {
			s.gitDir(top.path, "")
		}
	}
}

// gitDir surveys a git folder as the one of worktree, which is "" if unknown.
func (s *survey) gitDir(dir, worktree string) {
	if !s.first("git "+worktree, dir) {
		return
	}
	common := dir
	if s.item(roleCommonDir, dir+"/commondir", dir).isFile() {
		target, _ := readPointer(dir+"/commondir", "")
		if at := s.find(target); at.isFolder() {
			common = at.path
		}
	}
	shared := s.config(common+"/config", common)
	local := append(s.config(dir+"/config.worktree", dir), shared...)
	format := s.read.configs[s.find(common+"/config").path].content.objectFormat()

	worktrees := []string{worktree}
	for _, setting := range local {
		if setting.key == "core.worktree" && dir == common {
			worktrees = append(worktrees, s.find(join(dir, setting.value)).path)
		}
	}
	if dir != common && s.item(roleData, dir+"/gitdir", dir).isFile() {
		back, _ := readPointer(dir+"/gitdir", "")
		if top, ok := strings.CutSuffix(back, "/.git"); ok {
			worktrees = append(worktrees, s.find(top).path)
		}
	}
	if filepath.Base(dir) == ".git" {
		worktrees = append(worktrees, filepath.Dir(dir))
	}
	hooksPaths := append(local.hooksPaths(), s.userHooks...)
	for _, path := range hooksPaths {
		// Hooks run in the git folder when it is bare, or is pushed to.
		s.hooks(s.env.expand(path, dir), dir)
	}
	for _, top := range worktrees {
		if top == "" || !s.first("checkout "+dir, top) {
			continue
		}
		for _, path := range hooksPaths {
			s.hooks(s.env.expand(path, top), top)
		}
		s.worktree(top)
		for _, name := range s.nested(dir, format) {
			s.nestedWorktree(join(top, name))
		}
	}

	if !s.first("own", dir) {
		return
	}
	s.item(roleTodo, dir+"/rebase-merge/git-rebase-todo", dir)
	s.item(roleStrategy, dir+"/rebase-merge/strategy", dir)
	s.item(roleOptions, dir+"/sequencer/opts", dir)
	s.modules(s.find(dir + "/modules"))
	if dir != common {
		s.gitDir(common, "")
		return
	}
	s.hooks(dir+"/hooks", "")
	s.item(roleData, dir+"/info/attributes", dir)
	s.item(roleAlternates, dir+"/objects/info/alternates", dir)
	for _, e := range s.list(s.find(dir + "/worktrees")) {
		if at := s.find(dir + "/worktrees/" + e.Name()); at.isFolder() {
			s.gitDir(at.path, "")
		}
	}
}

// modules surveys the git folders of submodules, whose names may hold slashes.
func (s *survey) modules(dir place) {
	if !dir.isFolder() || !s.first("modules", dir.path) {
		return
	}
	if s.find(dir.path+"/config").isFile() || exists(dir.path+"/HEAD") {
		s.gitDir(dir.path, "")
		// Git refuses to keep one submodule's folder inside another's.
		if head, _ := readFile(dir.path+"/HEAD", maxPointer); isHead(string(head)) &&
			unix.Access(dir.path+"/objects", unix.X_OK) == nil && unix.Access(dir.path+"/refs", unix.X_OK) == nil &&
			!exists(dir.path+"/commondir") {
			return
		}
	}
	for _, e := range s.list(dir) {
		if !e.Type().IsRegular() {
			s.modules(s.find(dir.path + "/" + e.Name()))
		}
	}
}

func isHead(text string) bool {
	return strings.HasPrefix(text, "ref: refs/") || len(text) >= 40 && strings.Trim(text[:40], "0123456789abcdef") == ""
}

// nested returns the names under which the index may hold another repository,
// which `git status` enters. A name that ends in a slash is a sparse folder.
func (s *survey) nested(gitDir string, format objectFormat) []string {
	at := s.find(gitDir + "/index")
	if !at.exists() {
		return nil
	}
	key := at.path + "\x00" + string(format)
	for _, known := range []readings{s.read, s.earlier} {
		if r := known.indexes[key]; r.stamp == at.stamp {
			return r.content
		}
	}
	var names []string
	split, err := scanIndex(gitDir, format, func(e entry) {
		if e.isGitlink() || e.isSparse() {
			names = append(names, string(e.name))
		}
	})
	if err != nil && s.item(roleIndex, gitDir+"/index", gitDir).exists() {
		s.errs = append(s.errs, err)
	}
	// The shared half of a split index can change under the same stamp.
	if err == nil && !split {
		s.read.indexes[key] = reading[[]string]{at.stamp, names}
	}
	return names
}

func (s *survey) nestedWorktree(path string) {
	if !strings.HasSuffix(path, "/") {
		// A link in place of a submodule is a change that git does not follow.
		if at, err := lstat(path); err != nil || !at.isLink() {
			s.worktree(path)
		}
		return
	}
	// A sparse folder is normally absent. If it is not, git looks inside.
	for _, e := range s.list(s.find(path)) {
		if e.Name() == ".git" {
			s.worktree(path)
		} else if e.IsDir() {
			s.nestedWorktree(path + e.Name() + "/")
		}
	}
}

// hookNames are the hooks of githooks(5).
const hookNames = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit
prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive
update proc-receive post-receive post-update reference-transaction push-to-checkout pre-auto-gc
post-rewrite sendemail-validate fsmonitor-watchman p4-changelist p4-prepare-changelist
p4-post-changelist p4-pre-submit post-index-change`

// hooks surveys a folder of hooks, which run in the folder top.
func (s *survey) hooks(path, top string) {
	dir := s.find(path)
	if !dir.isFolder() || !s.first("hooks", path) {
		return
	}
	// A folder that holds the whole worktree cannot be made read-only.
	if within(top, dir.path) {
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
