package policyfile

import (
	"path/filepath"
	"strings"
)

const globSigns = `*?[{`

// NamesPath reports whether the value is the path of one file or folder.
func (s Setting) NamesPath() bool {
	t := s.Key.Type
	return t == Path || t == Glob && !strings.ContainsAny(s.Value, globSigns) || t == Program && strings.Contains(s.Value, "/")
}

// expectsShell reports whether a path starts as in $HOME/x or ~alice/x. Taken
// as it stands, such a path under "hide" would quietly hide nothing.
func (s Setting) expectsShell() bool {
	first, _, _ := strings.Cut(s.Value, "/")
	isPath := s.NamesPath() || s.Key.Type == Glob
	return isPath && (strings.HasPrefix(first, "$") || strings.HasPrefix(first, "~") && first != "~")
}

// place makes a setting's path absolute, if it is one.
func (l *Loader) place(s Setting, dir string) string {
	isGlob := s.Key.Type == Glob
	if isGlob && strings.HasPrefix(s.Value, "**") || !isGlob && !s.NamesPath() {
		return s.Value
	}
	name := Absolute(s.Value, dir, l.Home)
	if isGlob && strings.ContainsAny(name, globSigns) {
		// The names of the folders are no part of the pattern.
		return Absolute(s.Value, EscapeGlob(dir), EscapeGlob(l.Home))
	}
	return name
}

// EscapeGlob returns a pattern that matches only name.
func EscapeGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`).Replace(name)
}

// Absolute returns a path that may be relative to dir, or start with ~ for home.
func Absolute(name, dir, home string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = home + name[1:]
	} else if !filepath.IsAbs(name) {
		name = dir + "/" + name
	}
	if strings.Contains(name+"/", "/../") {
		return strings.TrimRight(name, "/") // what ".." means depends on links
	}
	return filepath.Clean(name)
}
