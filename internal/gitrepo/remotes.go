//go:build linux

package gitrepo

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// Remotes returns the URLs that git would fetch from and push to, and the
// GIT_CONFIG_COUNT variables that make git in a jail choose the same ones. None
// holds a credential. It reads the repository's config, and of the user's files
// and included ones only those that are trusted.
func (r *Repository) Remotes(env Environment, trusted func(path string) bool) (urls, variables []string, err error) {
	l := &remotesLoader{loader{env: env, repo: r, gathering: true}, trusted}
	var user config
	for _, path := range env.configFiles() {
		if trusted(path) {
			if user, err = l.follow(user, path, 0); err != nil {
				return nil, nil, err
			}
		}
	}
	overrides, err := env.overrides()
	if err != nil {
		return nil, nil, err
	}
	user = append(user, overrides...)
	all, err := l.follow(user, r.CommonDir+"/config", 0)
	if err != nil {
		return nil, nil, err
	}
	for _, s := range all {
		if shape := s.shape(); shape == "remote.*.url" || shape == "remote.*.pushurl" {
			url, _ := all.rewrite(s.value, "url.*.insteadof")
			urls = append(urls, withoutTokens(url))
			if url, ok := all.rewrite(s.value, "url.*.pushinsteadof"); ok && shape == "remote.*.url" {
				urls = append(urls, withoutTokens(url))
			}
		}
	}
	for _, s := range user {
		if shape := s.shape(); shape == "url.*.insteadof" || shape == "url.*.pushinsteadof" {
			n := len(variables) / 2
			variables = append(variables,
				fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, withoutTokens(s.key)), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, withoutTokens(s.value)))
		}
	}
	return urls, append(variables, fmt.Sprint("GIT_CONFIG_COUNT=", len(variables)/2)), nil
}

// A remotesLoader follows only the includes that are trusted.
type remotesLoader struct {
	loader
	trusted func(path string) bool
}

func (l *remotesLoader) follow(into config, path string, depth int) (config, error) {
	if l.read++; depth > maxIncludeDepth || l.read > maxIncludes {
		return nil, pathError("read", path, errors.New("too many git config includes"))
	}
	c, err := readConfig(path)
	if err != nil && !unreachable(err) {
		return nil, err
	}
	dir, _ := filepath.Split(path)
	for _, s := range c {
		condition, ok := s.include()
		if !ok {
			into = append(into, s)
			continue
		}
		// A command chooses the branch.
		holds := s.key == "include.path" || !strings.HasPrefix(condition, "onbranch:") && l.holds(condition, path)
		if included := l.env.expand(s.value, dir); holds && included != "" && l.trusted(included) {
			if into, err = l.follow(into, included, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return into, nil
}

// rewrite applies the longest matching setting of a shape such as url.*.insteadof.
func (c config) rewrite(url, shape string) (rewritten string, ok bool) {
	rewritten, longest := url, -1
	for _, s := range c {
		if rest, matches := strings.CutPrefix(url, s.value); matches && s.shape() == shape && len(s.value) > longest {
			_, base, _ := s.split()
			rewritten, longest = base[1:]+rest, len(s.value)
		}
	}
	return rewritten, longest >= 0
}
