//go:build linux

package nsexec

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// locate returns a descriptor for a path, without following any link.
func locate(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

// readNames lists a folder without starting the runtime's poller, as os would.
func readNames(path string) (names []string, err error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer release(fd)
	var buf [4096]byte
	for {
		n, err := unix.ReadDirent(fd, buf[:])
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func writeFile(dir int, name, content string, flags int, mode uint32) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CLOEXEC|flags, mode)
	if err != nil {
		return err
	}
	for rest := []byte(content); len(rest) > 0 && err == nil; {
		var n int
		if n, err = unix.Write(fd, rest); err == nil {
			rest = rest[n:]
		}
	}
	return errors.Join(err, unix.Close(fd))
}

func openFiles(files []int) (open []int) {
	for _, fd := range files {
		if fd != NoFile {
			open = append(open, fd)
		}
	}
	return open
}

func closeFiles(files []int) {
	for _, fd := range files {
		if fd != NoFile {
			release(fd)
		}
	}
}

// release closes a descriptor that holds no unwritten data. Linux frees the
// number whatever close returns, so there is nothing to do about an error.
func release(fd int) { _ = unix.Close(fd) }
