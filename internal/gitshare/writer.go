//go:build linux

package gitshare

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// lockPatience is how long a lock that another git holds is waited for.
const lockPatience = 5 * time.Second

// errConflict means that the host has something else than was expected.
var errConflict = errors.New("it changed outside the jail meanwhile")

// A writer changes files in a repository as git does: the new content becomes
// NAME.lock, and is then renamed. Each lock is a hard link to a file in a staging
// folder, so that the locks of a killed import can be told from anyone else's.
type writer struct {
	staging string
	mode    fs.FileMode // of the repository's folder, which new files follow
	staged  int
}

func newWriter(commonDir, id string) (*writer, error) {
	info, err := os.Stat(commonDir)
	if err != nil {
		return nil, err
	}
	w := &writer{staging: commonDir + "/jail-" + id, mode: info.Mode() & (fs.ModePerm | fs.ModeSetgid)}
	return w, w.clean()
}

// clean removes the staging folder, and every lock that still comes from it.
func (w *writer) clean() error {
	entries, err := os.ReadDir(w.staging)
	if err != nil && !absent(err) {
		return err
	}
	for _, e := range entries {
		if staged, ok := strings.CutSuffix(w.staging+"/"+e.Name(), ".for"); ok {
			lock, err := os.Readlink(staged + ".for")
			if err == nil {
				err = unlock(lock, staged)
			}
			if err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(w.staging)
}

// unlock removes a lock if it is the staged file.
func unlock(lock, staged string) error {
	ours, _ := os.Lstat(staged) // what is not there is the same as nothing
	if there, _ := os.Lstat(lock); os.SameFile(ours, there) {
		return os.Remove(lock)
	}
	return nil
}

// stage returns the path of a new file with the given content.
func (w *writer) stage(content io.Reader) (string, error) {
	if err := w.mkdir(w.staging); err != nil {
		return "", err
	}
	w.staged++
	f, err := os.OpenFile(w.staging+"/"+strconv.Itoa(w.staged), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, content)
	return f.Name(), errors.Join(err, f.Chmod(w.mode&0o666), f.Close())
}

func (w *writer) mkdir(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) {
		if err = w.mkdir(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(dir, w.mode)
}

// link gives a staged file another name, which must be free.
func (w *writer) link(staged, path string) (err error) {
	for range 5 { // git removes folders of refs as they become empty
		if err = os.Link(staged, path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err := w.mkdir(filepath.Dir(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return err
}

// put writes a file that git takes no lock for.
func (w *writer) put(path string, data []byte) error {
	staged, err := w.stage(bytes.NewReader(data))
	if err == nil {
		err = w.mkdir(filepath.Dir(path))
	}
	if err != nil {
		return err
	}
	return os.Rename(staged, path)
}

// swap replaces a file if check, which runs under its lock, returns nil. The
// file gets the time of change, unless that is zero.
func (w *writer) swap(path string, data []byte, changed time.Time, check func() error) error {
	lock := path + ".lock"
	staged, err := w.stage(bytes.NewReader(data))
	if err != nil {
		return err
	}
	if err := errors.Join(os.Chtimes(staged, time.Time{}, changed), os.Symlink(lock, staged+".for")); err != nil {
		return err
	}
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(10 * time.Millisecond) {
		if err = w.link(staged, lock); !errors.Is(err, fs.ErrExist) {
			break
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("another git holds %s; if none is running, remove that file", lock)
		}
	}
	if err == nil {
		err = check()
	}
	if err == nil {
		_ = unix.Rmdir(path) // deleted refs may have left an empty folder
		err = unix.Rename(lock, path)
	}
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EISDIR) {
		err = errConflict
	}
	if unlockErr := unlock(lock, staged); unlockErr != nil {
		return unlockErr
	}
	return err
}

// extend appends to a file, as git does to a reflog.
func (w *writer) extend(path string, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, unix.EISDIR) && unix.Rmdir(path) == nil || errors.Is(err, fs.ErrNotExist) {
		return w.put(path, data)
	} else if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
