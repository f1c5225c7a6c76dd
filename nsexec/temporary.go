//go:build linux

package nsexec

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// makeTemporary makes the scratch space of a jail that has no mounts. The stage
// owns it because the stage is still there to remove it when the host is killed.
func (s *stage) makeTemporary() error {
	if s.plan.Temporary == "" {
		return nil
	}
	if err := unix.Mkdir(s.plan.Temporary, 0o700); err != nil {
		return failed(StepTemporary, s.plan.Temporary, err)
	}
	s.temporary = s.plan.Temporary
	for _, folder := range s.plan.Folders {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return failed(StepTemporary, folder, err)
		}
	}
	for _, m := range s.plan.Mounts {
		if err := writeFile(unix.AT_FDCWD, m.Path, m.Data, unix.O_CREAT|unix.O_EXCL, m.Mode); err != nil {
			return failed(StepTemporary, m.Path, err)
		}
	}
	return nil
}

func (s *stage) removeTemporary() error {
	if s.temporary == "" || os.RemoveAll(s.temporary) == nil {
		return nil
	}
	// Read-only folders, such as those of Go's module cache, cannot be emptied.
	// What cannot be unlocked shows in the error of the second try.
	_ = unix.Chmod(s.temporary, 0o700)
	_ = fs.WalkDir(os.DirFS(s.temporary), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = unix.Chmod(s.temporary+"/"+name, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(s.temporary); err != nil {
		return &Error{Step: StepCleanUp, Path: s.temporary, Detail: err.Error()}
	}
	return nil
}
