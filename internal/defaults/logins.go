package defaults

// prefixSettings are the files in an install prefix that may hold a login, or
// the variables of a conda environment.
const prefixSettings names = "etc/npmrc .condarc pip.conf conda-meta/state etc/conda/activate.d/env_vars.sh"

// innerPrefixes are where a manager keeps a prefix for each version or
// environment. All are shown with it, and not only the one on PATH.
const innerPrefixes names = "envs/* versions/* versions/*/envs/* versions/node/* node-versions/*/installation installs/*/* tools/image/node/*"

// hideLogins hides the settings that hold a secret in a folder that is shown.
func (s *survey) hideLogins(top string) {
	prefixes := []string{top}
	if s.isVisible(top) {
		prefixes = append(prefixes, s.disk.match(top, innerPrefixes)...)
	}
	for _, prefix := range prefixes {
		for name := range prefixSettings.all() {
			if path := join(prefix, name); s.isVisible(path) {
				s.hideIfSecret(path)
			}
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
