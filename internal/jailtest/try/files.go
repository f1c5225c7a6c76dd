//go:build linux

package try

import (
	"errors"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// fileActions take a path, or two in the order of the system call.
func fileActions() map[string]action {
	return map[string]action{
		"read":     func(a []string) (string, error) { return read(a[0]) },
		"list":     func(a []string) (string, error) { return list(a[0]) },
		"readlink": func(a []string) (string, error) { return os.Readlink(a[0]) },

		"write":    silent(func(a []string) error { return write(a[0], os.O_APPEND) }),
		"create":   silent(func(a []string) error { return write(a[0], os.O_CREATE|os.O_EXCL) }),
		"truncate": silent(func(a []string) error { return unix.Truncate(a[0], 0) }),
		"mkdir":    silent(func(a []string) error { return unix.Mkdir(a[0], 0o755) }),
		"mkfifo":   silent(func(a []string) error { return unix.Mkfifo(a[0], 0o644) }),
		"unlink":   silent(func(a []string) error { return unix.Unlink(a[0]) }),
		"rmdir":    silent(func(a []string) error { return unix.Rmdir(a[0]) }),
		"rename":   silent(func(a []string) error { return unix.Rename(a[0], a[1]) }),
		"link":     silent(func(a []string) error { return unix.Link(a[0], a[1]) }),
		"symlink":  silent(func(a []string) error { return unix.Symlink(a[0], a[1]) }),
		"link-target": silent(func(a []string) error {
			return unix.Linkat(unix.AT_FDCWD, a[0], unix.AT_FDCWD, a[1], unix.AT_SYMLINK_FOLLOW)
		}),
		"exchange": silent(func(a []string) error {
			return unix.Renameat2(unix.AT_FDCWD, a[0], unix.AT_FDCWD, a[1], unix.RENAME_EXCHANGE)
		}),

		"chmod":    silent(func(a []string) error { return unix.Chmod(a[0], 0o777) }),
		"chown":    silent(func(a []string) error { return unix.Chown(a[0], os.Getuid(), os.Getgid()) }),
		"utimes":   silent(func(a []string) error { return os.Chtimes(a[0], time.Unix(1, 0), time.Unix(1, 0)) }),
		"setxattr": silent(func(a []string) error { return unix.Setxattr(a[0], "user.try", []byte("set"), 0) }),

		// These take a descriptor.
		"read-fd":  func(a []string) (string, error) { return readDescriptor(number(a[0])) },
		"write-fd": silent(func(a []string) error { _, err := unix.Write(number(a[0]), []byte(Written)); return err }),
		"fchmod":   silent(func(a []string) error { return unix.Fchmod(number(a[0]), 0o777) }),
	}
}

// Written is what the actions that write append to a file.
const Written = "written\n"

func write(path string, flags int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(Written)
	return errors.Join(err, file.Close())
}

func read(path string) (string, error) {
	content, err := os.ReadFile(path)
	return string(content), err
}

func readDescriptor(fd int) (string, error) {
	buffer := make([]byte, 4096)
	n, err := unix.Read(fd, buffer)
	return string(buffer[:max(n, 0)]), err
}

// list returns a folder's names, sorted and separated by spaces.
func list(path string) (string, error) {
	entries, err := os.ReadDir(path)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " "), err
}
