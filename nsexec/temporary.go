//go:build linux

package nsexec

import (
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// makeTemporary makes the scratch space that cannot be in memory. The stage owns
// it because the stage is still there to remove it when the host is killed.
func (s *stage) makeTemporary() error {
	if s.plan.Temporary == "" {
		return nil
	}
	// By the time that the folder is removed, no path may lead there.
	above, err := os.OpenRoot(path.Dir(s.plan.Temporary))
	if err == nil {
		err = above.Mkdir(path.Base(s.plan.Temporary), 0o700)
	}
	if err != nil {
		return failed(StepTemporary, s.plan.Temporary, err)
	}
	s.temporary = above
	for _, folder := range s.plan.Folders {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return failed(StepTemporary, folder, err)
		}
	}
	if s.isolation != None {
		return nil
	}
	for _, m := range s.plan.Mounts {
		if err := writeFile(unix.AT_FDCWD, m.Path, m.Data, unix.O_CREAT|unix.O_EXCL, m.Mode); err != nil {
			return failed(StepTemporary, m.Path, err)
		}
	}
	return nil
}

func (s *stage) removeTemporary() error {
	name := path.Base(s.plan.Temporary)
	if s.temporary == nil || s.temporary.RemoveAll(name) == nil {
		return nil
	}
	// Read-only folders, such as those of Go's module cache, cannot be emptied.
	// What cannot be unlocked shows in the error of the second try.
	_ = fs.WalkDir(s.temporary.FS(), name, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = s.temporary.Chmod(name, 0o700)
		}
		return nil
	})
	if err := s.temporary.RemoveAll(name); err != nil {
		return &Error{Step: StepCleanUp, Path: s.plan.Temporary, Detail: err.Error()}
	}
	return nil
}
