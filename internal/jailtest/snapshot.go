//go:build linux

package jailtest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// Freeze notes the names, content, modes, owners, times and attributes in a
// host tree. The test fails if any of them differs when it calls the result.
func Freeze(t testing.TB, root string) (check func()) {
	t.Helper()
	before := describeTree(t, root)
	return func() {
		t.Helper()
		after := describeTree(t, root)
		for path, was := range before {
			if is := after[path]; is != was {
				t.Errorf("%s changed on the host\nwas: %s\n is: %s", path, was, is)
			}
		}
		for path := range after {
			if _, existed := before[path]; !existed {
				t.Errorf("%s appeared on the host", path)
			}
		}
	}
}

func describeTree(t testing.TB, root string) map[string]string {
	t.Helper()
	tree := map[string]string{}
	Must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			tree[path], err = describe(path)
		}
		return err
	}))
	return tree
}

func describe(path string) (string, error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return "", err
	}
	var content []byte
	if st.Mode&unix.S_IFMT == unix.S_IFREG {
		var err error
		if content, err = os.ReadFile(path); err != nil {
			return "", err
		}
	}
	attributes, err := unix.Llistxattr(path, nil)
	if err != nil && !errors.Is(err, unix.ENOTSUP) {
		return "", err
	}
	return fmt.Sprintf("inode %d, %d links, mode %o, owner %d:%d, mtime %d, ctime %d, xattr size %d, content %x",
		st.Ino, st.Nlink, st.Mode, st.Uid, st.Gid, st.Mtim.Nano(), st.Ctim.Nano(), attributes, sha256.Sum256(content)), nil
}
