package defaults

import (
	"path/filepath"
	"strings"
)

// VersionFiles returns the files in the folders above dir that choose which
// version a shim runs there, such as a workspace's .tool-versions. Without
// them a shim would silently run another. untrusted is as for [Toolchains].
func VersionFiles(h Host, dir string, untrusted func(path string) bool) []Entry {
	// A distribution's rustup has its shims in /usr/bin.
	if !strings.Contains(h.getenv("PATH")+":", "/shims:") && !permits(h.locate(rustupHome), 0o111) {
		return nil
	}
	s := newSurvey(h, untrusted)
	for dir = filepath.Dir(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for name := range versionFiles.all() {
			// Such a folder may be a project that another run was granted, so a link
			// has to lead to a file of the same kind.
			path := join(dir, name)
			if r, ok := s.follow(path); ok && r.kind.IsRegular() && isVersionFile(filepath.Base(r.real)) {
				s.setting(Entry{path, "it chooses a tool's version"})
			}
		}
		for _, path := range s.disk.match(dir, localVersionFiles) {
			if text, ok := readText(path); ok && s.disk.node(path).kind.IsRegular() && !strings.Contains(text, "env") {
				s.setting(Entry{path, "it chooses a tool's version"})
			}
		}
	}
	return s.ReadOnly
}

// isVersionFile allows for the dot that a folder of dotfiles leaves off.
func isVersionFile(name string) bool { return versionFiles.has(name) || versionFiles.has("."+name) }
