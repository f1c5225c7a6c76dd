//go:build linux

// Package debian gets files out of Debian's packages for tests, from any suite
// and architecture. It runs apt on a state folder of its own, so it needs no
// privilege and leaves the machine's packages and architectures as they are.
//
// The mirror is the one in the machine's apt sources. On another distribution,
// install debian-archive-keyring and set JAIL_TEST_DEBIAN_MIRROR to a mirror's
// URL; the same URL with "-security" added must serve the security suites.
package debian

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"golang.org/x/sys/unix"
)

// A Request names files in packages.
type Request struct {
	Suite, Arch string
	// Packages are regular expressions for whole names. Of several matches, the
	// one with the highest numbers in its name is taken.
	Packages []string
	// Files are patterns for base names, as in [path.Match].
	Files []string
}

// Fetch returns a folder that holds the files under their base names. It stays
// in the user's cache folder, under jail-test; remove it to get newer versions.
func Fetch(t testing.TB, r Request) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	jailtest.Must(t, err)
	cache = filepath.Join(cache, "jail-test")
	jailtest.Must(t, os.MkdirAll(cache, 0o755))
	key := sha256.Sum256(fmt.Appendf(nil, "%q", r))
	dir := filepath.Join(cache, fmt.Sprintf("%s-%s-%x", r.Suite, r.Arch, key[:6]))

	// Tests of several packages may want the same files at once.
	lock, err := os.Create(dir + ".lock")
	jailtest.Must(t, err)
	defer lock.Close()
	jailtest.Must(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}

	apt := newApt(t, r.Suite, r.Arch)
	partial := dir + ".partial"
	jailtest.Must(t, os.RemoveAll(partial))
	jailtest.Must(t, os.Mkdir(partial, 0o755))
	for _, pattern := range r.Packages {
		jailtest.Must(t, unpack(apt.download(t, pattern), r.Files, partial))
	}
	for _, pattern := range r.Files {
		if found, _ := filepath.Glob(filepath.Join(partial, pattern)); len(found) == 0 {
			t.Fatalf("no file %s in the packages %q of %s", pattern, r.Packages, r.Suite)
		}
	}
	jailtest.Must(t, os.Rename(partial, dir))
	return dir
}

// unpack writes the regular files of a package that match a pattern to dir.
func unpack(deb string, patterns []string, dir string) error {
	cmd := exec.Command("dpkg-deb", "--fsys-tarfile", deb)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = extract(tar.NewReader(out), patterns, dir)
	_, drained := io.Copy(io.Discard, out)
	return errors.Join(err, drained, cmd.Wait())
}

func extract(archive *tar.Reader, patterns []string, dir string) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		name := path.Base(header.Name)
		wanted := slices.ContainsFunc(patterns, func(pattern string) bool {
			ok, _ := path.Match(pattern, name)
			return ok
		})
		if !wanted || header.Typeflag != tar.TypeReg {
			continue
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			return err
		}
		// Of two files with one name, a program beats a script that completes it.
		to := filepath.Join(dir, name)
		if old, err := os.Stat(to); err == nil && old.Size() > header.Size {
			continue
		}
		if err := os.WriteFile(to, content, 0o755); err != nil {
			return err
		}
	}
}
