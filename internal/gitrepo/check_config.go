//go:build linux

package gitrepo

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// vetConfig takes out the new settings that are not known to be harmless.
func (c *checker) vetConfig(it item) {
	now, err := readConfig(it.path)
	if absent(err) {
		return
	}
	before := c.earlier.configs[it.path].content
	if err != nil {
		c.setAside(it.path, before.text(), "it is not a git config file that can be vetted")
		return
	}
	known := make(map[setting]bool, len(before))
	for _, s := range before {
		known[s] = true
	}
	remotes := map[string]bool{"remote...url": true} // "." is the repository itself
	for _, s := range now {
		if s.shape() == "remote.*.url" && (known[s] || c.harmlessURL(s.value)) {
			remotes[s.key] = true
		}
	}
	var kept config
	var dropped []string
	for _, s := range now {
		if known[s] || c.harmless(s, it.gitDir, remotes) {
			kept = append(kept, s)
		} else {
			dropped = append(dropped, withoutTokens(s.key))
		}
	}
	if len(dropped) > 0 {
		c.setAside(it.path, kept.text(), fmt.Sprintf("new settings could run a program: %.80q", dropped[:min(len(dropped), 8)]))
	}
}

// harmless reports whether s is sure to run nothing. A name that is not among
// the remotes, which are keys, is a path to git.
func (c *checker) harmless(s setting, gitDir string, remotes map[string]bool) bool {
	switch s.shape() {
	case "core.worktree":
		// Anywhere else, a checkout would write outside the grant.
		at := c.find(join(gitDir, s.value))
		return gitDir != "" && at.path != "" && c.writable(at.path) && !within(at.path, gitDir) &&
			!slices.Contains(strings.Split(at.path, "/"), ".git")
	case "remote.*.url", "remote.*.pushurl", "submodule.*.url":
		return c.harmlessURL(s.value)
	case "branch.*.remote", "branch.*.pushremote", "remote.pushdefault":
		return remotes["remote."+s.value+".url"] || c.harmlessURL(s.value)
	case "submodule.*.update":
		return !strings.HasPrefix(s.value, "!")
	case "extensions.refstorage":
		return s.value == "files" || s.value == "reftable"
	case "core.fsmonitor":
		return !s.isTrue()
	}
	return s.listedIn(preferences) || s.listedIn(bookkeeping)
}

// harmlessURL refuses remote helpers, and local repositories that the command
// could write, whose hooks a push would run.
func (c *checker) harmlessURL(url string) bool {
	if path := strings.TrimPrefix(url, "file://"); filepath.IsAbs(path) {
		// Git tries the name with ".git" too, and decodes a file URL.
		for _, path := range []string{path, path + ".git", path + "/.git"} {
			if at := c.find(path); at.path == "" || c.writable(at.path) {
				return false
			}
		}
		return !strings.Contains(path, "%")
	}
	before, after, ok := strings.Cut(url, ":")
	if strings.HasPrefix(after, "//") {
		return slices.Contains([]string{"https", "http", "ssh", "git", "git+ssh"}, before) && !strings.HasPrefix(after, "//-")
	}
	return ok && before != "" && before[0] != '-' && !strings.Contains(before, "/") && !strings.HasPrefix(after, ":")
}
