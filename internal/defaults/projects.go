package defaults

import (
	"path/filepath"
	"slices"
	"strings"
)

// PATH and the tools' variables often lead into a project, as under direnv or
// npm run. An earlier jail may have been granted that project, though this one
// is not, so what lies there must not choose much of what this one sees.

// isProject reports whether a real folder is a git checkout or the working
// folder. Version managers are checkouts too, with names like ~/.nvm.
func (s *survey) isProject(dir string) bool {
	manager := filepath.Dir(dir) == s.realHome && filepath.Base(dir)[0] == '.'
	return !s.isCommon(dir) && (dir == s.workingDir || !manager && s.disk.exists(join(dir, ".git")))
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

// overreaches reports whether a link in a project leads to more than a tool
// needs, which is a folder of that project, a program, or the name of a version.
func (s *survey) overreaches(link string) bool {
	to, ok := s.disk.follow(link, inKernelTree)
	if !ok || s.isShown(to.real) {
		return false
	}
	switch project := s.projectOf(link); {
	case project == "":
		return false
	case to.kind.IsDir():
		return !beneath(to.real, project)
	}
	return !permits(to.real, 0o111) && !isVersionFile(filepath.Base(to.real))
}

// isProjectSecret is true of a .env file, and of a link into git's data, whose
// settings may hold a token.
func (r route) isProjectSecret() bool {
	return !r.kind.IsDir() && isDotEnv(filepath.Base(r.real)) || len(r.links) > 0 && strings.Contains(r.real+"/", "/.git/")
}

// hideProjectSecrets is for a project that is shown whole, as if it were a tool.
func (s *survey) hideProjectSecrets() {
	for _, dir := range slices.Concat(s.shown, s.cached) {
		if s.disk.node(dir).kind.IsDir() && s.isProject(dir) {
			s.hideDotEnvs(dir)
		}
	}
}
