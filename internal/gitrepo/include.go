//go:build linux

package gitrepo

import (
	"errors"
	"path/filepath"
	"strings"
)

// Git gives up at this depth of includes. The total bounds a file that includes
// itself many times over.
const (
	maxIncludeDepth = 10
	maxIncludes     = 1000
)

// include reports whether s includes a file, and on which condition, if any.
func (s setting) include() (condition string, ok bool) {
	if s.shape() == "includeif.*.path" {
		_, subsection, _ := s.split()
		return subsection[1:], true
	}
	return "", s.key == "include.path"
}

// A loader reads config as the caller's git would in one repository.
type loader struct {
	env  Environment
	repo *Repository // nil outside any
	read int

	urls      []string // of all remotes, once a condition needs them
	gathering bool     // this loader only collects urls
}

// user returns the settings that the user alone controls: those of the system
// and global files, and of the environment.
func (l *loader) user() (config, error) {
	c, err := l.files(l.env.configFiles()...)
	if err != nil {
		return nil, err
	}
	variables, err := l.env.overrides()
	if err != nil {
		return nil, err
	}
	return l.splice(c, variables, "", 0)
}

// local returns the repository's settings.
func (l *loader) local() (config, error) {
	if l.repo == nil {
		return nil, nil
	}
	return l.files(l.repo.CommonDir+"/config", l.repo.GitDir+"/config.worktree")
}

func (l *loader) files(paths ...string) (c config, err error) {
	for _, path := range paths {
		if c, err = l.file(c, path, 0); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (l *loader) file(into config, path string, depth int) (config, error) {
	if l.read++; depth > maxIncludeDepth || l.read > maxIncludes {
		return nil, pathError("read", path, errors.New("too many git config includes"))
	}
	c, err := readConfig(path)
	if err != nil && !unreachable(err) && path != "/dev/null" {
		return nil, err
	}
	return l.splice(into, c, path, depth)
}

// splice appends c, which was read from origin, with its includes in place.
func (l *loader) splice(into, c config, origin string, depth int) (_ config, err error) {
	dir, _ := filepath.Split(origin)
	for _, s := range c {
		condition, ok := s.include()
		if !ok {
			into = append(into, s)
		} else if path := l.env.expand(s.value, dir); path != "" && (s.key == "include.path" || l.holds(condition, origin)) {
			if into, err = l.file(into, path, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return into, nil
}

// holds evaluates the condition of an includeIf in the file origin.
func (l *loader) holds(condition, origin string) bool {
	if l.repo == nil {
		return false
	}
	switch kind, pattern, _ := strings.Cut(condition, ":"); kind {
	case "gitdir":
		return match(l.folderPattern(pattern, origin), l.repo.GitDir)
	case "gitdir/i":
		return match(strings.ToLower(l.folderPattern(pattern, origin)), strings.ToLower(l.repo.GitDir))
	case "onbranch":
		head, err := readFile(l.repo.GitDir+"/HEAD", maxPointer)
		branch, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/")
		return err == nil && ok && match(orBeneath(pattern), branch)
	case "hasconfig":
		pattern, ok := strings.CutPrefix(pattern, "remote.*.url:")
		for _, url := range l.remoteURLs() {
			if ok && match(pattern, url) {
				return true
			}
		}
	}
	return false
}

func (l *loader) folderPattern(pattern, origin string) string {
	// The git folder is free of links, so the start of the pattern must be too.
	resolved := func(path string) string {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
		return path
	}
	switch {
	case strings.HasPrefix(pattern, "~"):
		pattern = Environment{Home: resolved(l.env.Home)}.expand(pattern, "")
	case strings.HasPrefix(pattern, "./"):
		pattern = escapeGlob(filepath.Dir(resolved(origin))) + pattern[1:]
	case !filepath.IsAbs(pattern):
		pattern = "**/" + pattern
	}
	return orBeneath(pattern)
}

func (l *loader) remoteURLs() []string {
	if l.urls == nil && !l.gathering {
		// A file that cannot be read names no remote.
		gatherer := loader{env: l.env, repo: l.repo, gathering: true}
		user, _ := gatherer.user()
		local, _ := gatherer.local()
		l.urls = []string{}
		for _, s := range append(user, local...) {
			if s.shape() == "remote.*.url" {
				l.urls = append(l.urls, s.value)
			}
		}
	}
	return l.urls
}
