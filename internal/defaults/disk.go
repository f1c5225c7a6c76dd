package defaults

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	// maxLinks is the kernel's limit on the links in one path.
	maxLinks = 40
	// maxText bounds a settings file or a CA bundle.
	maxText = 4 << 20
)

// A disk answers questions about the host's files, and asks the kernel each
// only once. A file that cannot be reached counts as absent: the jail, which
// has the caller's identity, could not reach it either.
type disk struct {
	home     string
	listings map[string]listing
	nodes    map[string]node
}

type listing struct {
	entries []fs.DirEntry // sorted by name
	// unlisted is set for a folder that may still be searched.
	unlisted bool
}

type node struct {
	exists bool
	kind   fs.FileMode
	target string // of a link, once read
}

func newDisk(h Host) *disk {
	return &disk{home: filepath.Clean(h.Home), listings: map[string]listing{}, nodes: map[string]node{}}
}

func (d *disk) list(dir string) []fs.DirEntry {
	l, ok := d.listings[dir]
	if !ok {
		entries, err := os.ReadDir(dir)
		l = listing{entries, err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)}
		d.listings[dir] = l
	}
	return l.entries
}

// node describes path without following its last element.
func (d *disk) node(path string) node {
	n, ok := d.nodes[path]
	if !ok {
		n = d.lookUp(path)
		d.nodes[path] = n
	}
	return n
}

func (d *disk) lookUp(path string) node {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if path == "/" {
		return node{exists: true, kind: fs.ModeDir}
	}
	if path != d.home && !d.exists(dir) {
		return node{}
	}
	if d.crowded(dir) {
		d.list(dir)
	}
	if l, ok := d.listings[dir]; ok && !l.unlisted {
		i, found := slices.BinarySearchFunc(l.entries, name, func(e fs.DirEntry, name string) int {
			return strings.Compare(e.Name(), name)
		})
		if !found {
			return node{}
		}
		return node{exists: true, kind: l.entries[i].Type()}
	}
	info, err := os.Lstat(path)
	if err != nil {
		return node{}
	}
	return node{exists: true, kind: info.Mode().Type()}
}

// crowded reports whether the tables name so much in dir that listing it is
// cheaper than asking for each name.
func (d *disk) crowded(dir string) bool {
	rest, ok := strings.CutPrefix(dir, d.home)
	return ok && (rest == "" || rest == "/.config" || rest == "/.cache" || rest == "/.local/share")
}

func (d *disk) exists(path string) bool { return d.node(path).exists }

// A route is where a path leads.
type route struct {
	real  string
	kind  fs.FileMode
	links []string // the real name of each link on the way
}

// follow resolves path. It fails when the path dangles or loops, and rather
// than step on a name that forbidden reports.
func (d *disk) follow(path string, forbidden func(string) bool) (route, bool) {
	r := route{real: "/", kind: fs.ModeDir}
	for rest := path; rest != ""; {
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == "" {
			continue
		}
		next := filepath.Join(r.real, name)
		if !r.kind.IsDir() || forbidden(next) || !d.exists(next) {
			return route{}, false
		}
		if kind := d.node(next).kind; kind != fs.ModeSymlink {
			r.real, r.kind = next, kind
			continue
		}
		target := d.readlink(next)
		if r.links = append(r.links, next); target == "" || len(r.links) > maxLinks {
			return route{}, false
		}
		if target[0] == '/' {
			r.real = "/"
		}
		rest = target + "/" + rest
	}
	return r, true
}

// readlink returns the target of a link, or "".
func (d *disk) readlink(path string) string {
	n := d.node(path)
	if n.kind == fs.ModeSymlink && n.target == "" {
		n.target, _ = os.Readlink(path)
		d.nodes[path] = n
	}
	return n.target
}

// inKernelTree reports whether path lies in a tree that the jail has its own
// of, so that the host's must never be shown in its place.
func inKernelTree(path string) bool {
	return beneath(path, "/proc") || beneath(path, "/dev") || beneath(path, "/sys")
}

// permits reports whether what path leads to has any of the permission bits.
func permits(path string, bits fs.FileMode) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&bits != 0
}

// open never waits, even if a pipe was put in a file's place.
func open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}

func readable(path string) bool {
	f, err := open(path)
	return err == nil && f.Close() == nil
}

// readText returns the whole of a regular file of modest size.
func readText(path string) (string, bool) {
	f, err := open(path)
	if err != nil {
		return "", false
	}
	defer f.Close() //nolint:errcheck // Nothing was written.
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxText {
		return "", false
	}
	text := make([]byte, info.Size())
	_, err = io.ReadFull(f, text)
	return string(text), err == nil
}
