package defaults

import (
	"path/filepath"
	"slices"
)

// PATH and the tools' variables often lead into a project, as under direnv or
// npm run. An earlier jail may have been granted that project, though this one
// is not, so what lies there must not choose much of what this one sees.

// isProject reports whether a real folder is a git checkout or the working
// folder. Version managers are checkouts too, in the home's dot folders.
func (s *survey) isProject(dir string) bool {
	if s.isCommon(dir) {
		return false
	}
	return dir == s.workingDir || !s.inDotFolder(dir) && s.disk.exists(join(dir, ".git"))
}

func (s *survey) inDotFolder(resolved string) bool {
	rest := resolved[min(len(s.realHome), len(resolved)):]
	return beneath(resolved, s.realHome) && len(rest) > 1 && rest[1] == '.'
}

// projectOf returns the innermost project that holds a real path, or "".
func (s *survey) projectOf(resolved string) string {
	for dir := filepath.Dir(resolved); dir != "/"; dir = filepath.Dir(dir) {
		if s.isProject(dir) {
			return dir
		}
	}
	return ""
}

// leavesProject reports whether a link in a project leads out of it, to what the
// jail would not see otherwise. A link to a program may, as a venv's Python does.
func (s *survey) leavesProject(link string) bool {
	to, ok := s.disk.follow(link, inKernelTree)
	if !ok || s.isVisible(to.real) {
		return false
	}
	project := s.projectOf(link)
	return project != "" && !beneath(to.real, project) && !(to.kind.IsRegular() && permits(to.real, 0o111))
}

// hideProjectSecrets is for a project that is shown whole, as if it were a tool.
func (s *survey) hideProjectSecrets() {
	for _, dir := range slices.Concat(s.shown, s.cached) {
		if s.disk.node(dir).kind.IsDir() && s.isProject(dir) {
			s.hideDotEnvs(dir)
		}
	}
}
