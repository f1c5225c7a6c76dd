//go:build linux

package defaults

import (
	"slices"
	"testing"
)

func TestHostRun(t *testing.T) {
	s := newScratch(t, "~/.bashrc -> dotfiles/bashrc", "~/.config/git/config", "~/.config/autostart/", "~/.config/app/x", "~/.claude/settings.json",
		"^/zsh/.zshrc", "~/app/.envrc", "~/app/.vscode/tasks.json", "~/app/.vscode/extensions.json", "~/app/.claude/worktrees/", "~/app/.bashrc")
	s.setenv("ZDOTDIR=^/zsh")
	inConfig := "~/.config/git/config ~/.config/autostart"
	for _, c := range []struct{ dir, present, oneAbsent string }{
		{"~/app", "~/app/.envrc ~/app/.vscode/tasks.json", "~/app/.claude/settings.json"},
		{"~/.config", inConfig, "~/.config/systemd"},
		{"~", inConfig + " ~/.bashrc ~/.claude/settings.json", "~/.profile"},
		{"^", inConfig + " ~/.bashrc ~/.claude/settings.json ^/zsh/.zshrc", "^/jail.toml"},
		{"~/.config/autostart", "", "~/.config/autostart/.envrc"},
	} {
		dir := s.abs(c.dir)
		present, absent := HostRun(s.Host, dir, s.listing(c.dir))
		s.expect(c.dir, present, c.present)
		if !slices.ContainsFunc(absent, func(e Entry) bool { return e.Path == s.abs(c.oneAbsent) }) {
			t.Errorf("%s: %s is not watched", c.dir, c.oneAbsent)
		}
		for _, e := range absent {
			if !beneath(e.Path, dir) || newDisk(s.Host).exists(e.Path) {
				t.Errorf("%s: %s is called absent", c.dir, e.Path)
			}
		}
	}
}

func TestIsHostRun(t *testing.T) {
	for path, want := range map[string]bool{
		".envrc":                      true,
		"packages/a/.envrc":           true,
		"./.claude/hooks/stop.sh":     true,
		"a/.vscode/tasks.json":        true,
		"dotfiles/.bashrc":            true,
		".config/autostart/x.desktop": true,
		"vendor/x/.git/config":        true,
		".vscode/extensions.json":     false,
		"docs/not.envrc":              false,
		"bin/build":                   false,
		".gitignore":                  false,
	} {
		if reason, got := IsHostRun(path); got != want || got == (reason == "") {
			t.Errorf("%s: got %v, %q", path, got, reason)
		}
	}
}
