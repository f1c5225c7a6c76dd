package defaults

import "strings"

// prefixSettings are the files in an install prefix that may hold a login, or
// the variables of a conda environment.
const prefixSettings names = "etc/npmrc .condarc pip.conf conda-meta/state etc/conda/activate.d/env_vars.sh"

// innerPrefixes are where a manager keeps a prefix for each version or
// environment. All are shown with it, and not only the one on PATH.
const innerPrefixes names = "versions/* versions/node/* node-versions/*/installation installs/node/* installs/nodejs/* envs/*"

// hideLogins hides the settings that hold a secret in a folder that is shown.
func (s *survey) hideLogins(prefix string) {
	s.hideLoginsAt(prefix)
	for pattern := range innerPrefixes.all() {
		parent, rest, _ := strings.Cut(pattern, "/*")
		if parent = join(prefix, parent); !s.disk.exists(parent) || !s.isVisible(parent) {
			continue
		}
		for _, e := range s.disk.list(parent) {
			if e.IsDir() {
				s.hideLoginsAt(join(parent, e.Name()) + rest)
			}
		}
	}
}

func (s *survey) hideLoginsAt(prefix string) {
	for name := range prefixSettings.all() {
		if path := join(prefix, name); s.isVisible(path) {
			s.hideIfSecret(path)
		}
	}
}

// hideIfSecret hides a settings file that holds a secret, or is too odd to tell.
func (s *survey) hideIfSecret(path string) bool {
	r, ok := s.admit(path)
	if !ok {
		return false
	}
	if r.kind.IsRegular() {
		if text, ok := readText(r.real); ok && !holdsSecret(text) {
			return false
		}
	}
	s.Hidden = add(s.Hidden, Entry{path, "settings that hold a secret"})
	return true
}
