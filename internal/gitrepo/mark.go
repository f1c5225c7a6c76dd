//go:build linux

package gitrepo

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// createdMark is a comment that [MarkCreated] puts in a repository's config. Git
// keeps it when it edits the file, and later jails cannot change the file.
const createdMark = "# jail: a jailed command made this repository, so @git does not trust its remotes"

// MarkCreated marks the repository at the top of dir, if there is one and it
// names a remote. It must be called once every process of the run is dead. What
// it passes over is not [Markable].
func MarkCreated(dir string) error {
	f, text, err := openPlainConfig(dir)
	if err != nil {
		return nil
	}
	if !bytes.Contains(bytes.ToLower(text), []byte("url")) || bytes.Contains(text, []byte(createdMark)) {
		return f.Close()
	}
	_, err = f.WriteString("\n" + createdMark + "\n")
	return errors.Join(err, f.Close())
}

// Markable reports whether [MarkCreated] could have marked the repository whose
// data is in the folder commonDir.
func Markable(commonDir string) bool {
	dir, ok := strings.CutSuffix(commonDir, "/.git")
	f, _, err := openPlainConfig(dir)
	return err == nil && f.Close() == nil && ok
}

// Marked reports whether the repository whose data is in commonDir has the mark,
// or cannot be read.
func Marked(commonDir string) bool {
	text, err := readFile(commonDir+"/config", maxText)
	return err != nil || bytes.Contains(text, []byte(createdMark))
}

// openPlainConfig opens a config for appending, if no other name leads to it.
func openPlainConfig(dir string) (*os.File, []byte, error) {
	path := dir + "/.git/config"
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags: unix.O_RDWR | unix.O_APPEND | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return nil, nil, err
	}
	f := os.NewFile(uintptr(fd), path)
	var st unix.Stat_t
	var text []byte
	if err = unix.Fstat(fd, &st); err == nil && (st.Mode&unix.S_IFMT != unix.S_IFREG || st.Nlink != 1) {
		err = unix.EINVAL
	}
	if err == nil {
		text, err = readFile(path, maxText)
	}
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, text, nil
}
