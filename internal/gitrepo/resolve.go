//go:build linux

package gitrepo

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A place is where a path leads, and what is there.
type place struct {
	path string // free of links; "" if the path leads nowhere that can be named
	stamp
}

// A resolver follows paths as the kernel does, and remembers the folders on
// the way, so that most paths cost one system call.
type resolver struct {
	folders map[string]stamp
	// follow is told of each link, and reports whether to follow it.
	follow func(link, target string) bool
	// unlock is told of a folder that refuses access, and reports whether to retry.
	unlock func(dir string) bool
}

// resolve takes an absolute path. A path that does not exist yet still has a
// place. One through /proc has none, because it leads elsewhere for git.
func (r *resolver) resolve(path string) (place, error) {
	const maxLinks = 40
	at := place{"/", stamp{mode: unix.S_IFDIR}}
	for rest, links := path, 0; rest != ""; {
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == "" || name == "." {
			continue
		}
		next := filepath.Join(at.path, name)
		if next == "/proc" {
			return place{}, nil
		}
		if !at.isFolder() && name != ".." {
			at = place{path: next}
			continue
		}
		s, err := r.lstat(next)
		if err != nil {
			return place{}, err
		}
		if !s.isLink() {
			at = place{next, s}
			continue
		}
		target, err := os.Readlink(next)
		if err != nil && !absent(err) {
			return place{}, err
		}
		if links++; err != nil || !r.follow(next, target) || links > maxLinks {
			return place{}, nil
		}
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			at.path = "/"
		}
	}
	return at, nil
}

func (r *resolver) lstat(path string) (stamp, error) {
	if s, ok := r.folders[path]; ok {
		return s, nil
	}
	s, err := lstat(path)
	if errors.Is(err, unix.EACCES) && r.unlock(filepath.Dir(path)) {
		s, err = lstat(path)
	}
	if s.isFolder() {
		r.folders[path] = s
	}
	if unreachable(err) {
		err = nil
	}
	return s, err
}
