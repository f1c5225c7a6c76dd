package defaults

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// localBin is the one system folder in which people link programs that live
// anywhere. The links in the others are a package manager's, and number
// thousands.
const localBin = "/usr/local/bin"

// searchPath shows each folder on PATH and what its programs need.
func (s *survey) searchPath() {
	folders := s.pathFolders()
	for i, dir := range folders {
		if names("/bin /sbin /usr/bin /usr/sbin").has(dir) {
			continue
		}
		r, ok := s.follow(dir)
		switch {
		case !ok || !r.kind.IsDir() || s.inStore(r.real):
		case s.isCommon(r.real):
			s.showShadowing(dir, folders[i+1:])
		default:
			closed := s.showPrefix(r.real)
			s.show(Entry{dir, "a folder on PATH"})
			if dir == localBin || !closed && !InSystem(r.real) {
				s.followLinks(r.real)
				s.hideDotEnvs(r.real)
			}
		}
	}
}

// pathFolders returns the absolute folders of PATH, each once. A relative one
// lies in the working folder, which the grants decide about.
func (s *survey) pathFolders() (folders []string) {
	wsl := s.host.getenv("WSL_DISTRO_NAME") != ""
	for dir := range strings.SplitSeq(s.host.getenv("PATH"), ":") {
		if rest, ok := strings.CutPrefix(dir, "~/"); ok && s.host.Home != "" { // bash expands it at each search
			dir = join(s.host.Home, rest)
		}
		dir = filepath.Clean(dir)
		// Windows programs cannot start in a jail, and their drives are slow to ask.
		windows := wsl && strings.HasPrefix(dir, "/mnt/") && strings.Index(dir[len("/mnt/"):], "/") == 1
		if filepath.IsAbs(dir) && !windows && !slices.Contains(folders, dir) {
			folders = append(folders, dir)
		}
	}
	return folders
}

// showShadowing handles a folder on PATH that is too wide to show, such as the
// home. It shows the programs whose absence would let another of the same name
// run. The rest are simply not found.
func (s *survey) showShadowing(dir string, later []string) {
	for _, e := range s.disk.list(dir) {
		shadows := func(other string) bool { return s.disk.exists(join(other, e.Name())) }
		if !e.IsDir() && slices.ContainsFunc(later, shadows) {
			s.showProgram(join(dir, e.Name()))
		}
	}
}

func (s *survey) followLinks(dir string) {
	for _, e := range s.disk.list(dir) {
		if path := join(dir, e.Name()); e.Type() == fs.ModeSymlink && !s.untrusted(path) && !s.disk.packaged(path) {
			s.showProgram(path)
		}
	}
}

// hideDotEnvs is for a folder whose programs keep their secrets beside them.
func (s *survey) hideDotEnvs(dir string) {
	for _, e := range s.disk.list(dir) {
		if e.Type().IsRegular() && isDotEnv(e.Name()) {
			s.Hidden = add(s.Hidden, Entry{join(dir, e.Name()), "secrets of the programs on PATH"})
		}
	}
}

// showProgram shows an executable file and the prefix that it is installed in.
func (s *survey) showProgram(path string) {
	r, ok := s.admit(path)
	if !ok || !r.kind.IsRegular() || r.within(s.isShown) && !s.inVenv(r.real) || !permits(r.real, 0o111) {
		return
	}
	s.showPrefix(filepath.Dir(r.real))
	s.show(Entry{path, "a program on PATH"})
}

func (s *survey) inVenv(program string) bool {
	return !InSystem(program) && s.disk.exists(join(filepath.Dir(filepath.Dir(program)), "pyvenv.cfg"))
}

// showPrefix shows what the programs in the real folder dir need around them,
// and reports whether that is a closed product.
func (s *survey) showPrefix(dir string) (closed bool) {
	if slices.Contains(s.examined, dir) {
		return false
	}
	s.examined = append(s.examined, dir)
	if InSystem(dir) && s.isVisible(dir) {
		if beneath(dir, "/opt") || dir == localBin { // the rest is a package manager's
			s.hideLogins(filepath.Dir(dir))
		}
		return false
	}
	// A package finds its dependencies in any node_modules above it.
	if above, _, ok := strings.Cut(dir+"/", "/node_modules/"); ok {
		s.show(Entry{above + "/node_modules", "packages of a program on PATH"})
		return false
	}
	prefix := dir
	if names("bin sbin condabin").has(filepath.Base(dir)) {
		prefix = filepath.Dir(dir)
	}
	if s.isCommon(prefix) {
		// The user's own prefix, where pip and npm install. Its share folder is
		// every program's data.
		if filepath.Base(prefix) == ".local" {
			s.showParts(prefix, "lib lib64 libexec include", "part of an install prefix on PATH")
		}
		return false
	}
	s.disk.list(prefix)
	for _, m := range markers {
		if s.disk.exists(join(prefix, m.path)) {
			s.showParts(prefix, m.parts, "files of "+m.product)
			s.hideDotEnvs(prefix) // a project can be made to look like a product
			return m.closed
		}
	}
	if prefix != dir {
		// With no marker this may be a project, whose other files stay out.
		s.showParts(prefix, prefixParts, "part of an install prefix on PATH")
		if s.disk.exists(join(prefix, "pyvenv.cfg")) {
			s.showProgram(join(dir, "python"))
		}
	}
	return false
}

func (s *survey) showParts(prefix string, parts names, reason string) {
	for name := range parts.all() {
		// The owner of a project decides where its links lead; a prefix needs none that leave it.
		if r, ok := s.follow(join(prefix, name)); ok && beneath(r.real, prefix) {
			s.show(Entry{join(prefix, name), reason})
		}
	}
	s.hideLogins(prefix)
}
