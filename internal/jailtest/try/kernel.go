//go:build linux

package try

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func kernelActions() map[string]action {
	return map[string]action{
		"call":  silent(call),
		"clone": silent(func(a []string) error { return clone(uintptr(number(a[0]))) }),
		"ioctl": silent(func(a []string) error { return ioctl(word(a[0]), a[1]) }),
	}
}

// call takes the name of a system call and its arguments, which are numbers.
func call(args []string) error {
	trap, ok := map[string]uintptr{
		"add_key":         unix.SYS_ADD_KEY,
		"bpf":             unix.SYS_BPF,
		"chroot":          unix.SYS_CHROOT,
		"clone3":          unix.SYS_CLONE3,
		"io_uring_setup":  unix.SYS_IO_URING_SETUP,
		"keyctl":          unix.SYS_KEYCTL,
		"mount":           unix.SYS_MOUNT,
		"mount_setattr":   unix.SYS_MOUNT_SETATTR,
		"open_tree":       unix.SYS_OPEN_TREE,
		"perf_event_open": unix.SYS_PERF_EVENT_OPEN,
		"request_key":     unix.SYS_REQUEST_KEY,
		"setns":           unix.SYS_SETNS,
		"socket":          unix.SYS_SOCKET,
		"umount2":         unix.SYS_UMOUNT2,
		"unshare":         unix.SYS_UNSHARE,
		"userfaultfd":     unix.SYS_USERFAULTFD,
	}[args[0]]
	if !ok {
		return fmt.Errorf("no system call %q", args[0])
	}
	var a [6]uintptr
	for i, arg := range args[1:] {
		a[i] = word(arg)
	}
	if _, _, errno := unix.Syscall6(trap, a[0], a[1], a[2], a[3], a[4], a[5]); errno != 0 {
		return errno
	}
	return nil
}

// word reads a register's value, of which a 32-bit program keeps the lower half.
func word(arg string) uintptr {
	n, err := strconv.ParseInt(arg, 0, 64)
	must(err)
	return uintptr(n)
}

// clone runs a child that does nothing, with these flags.
func clone(flags uintptr) error {
	child := exec.Command(os.Args[0], "nothing")
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: flags}
	return child.Run()
}

// ioctl makes a request of standard input once for each byte of text, with a
// pointer to that byte.
func ioctl(request uintptr, text string) error {
	for _, b := range []byte(text) {
		argument := [64]byte{b}
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, 0, request, uintptr(unsafe.Pointer(&argument)))
		if errno != 0 {
			return errno
		}
	}
	return nil
}
