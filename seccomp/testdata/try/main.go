//go:build linux

// Try makes one system call, given as a name and numbers, and prints its errno.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

var numbers = map[string]uintptr{
	"add_key": unix.SYS_ADD_KEY, "bpf": unix.SYS_BPF, "chroot": unix.SYS_CHROOT,
	"clone": unix.SYS_CLONE, "clone3": unix.SYS_CLONE3, "fcntl": unix.SYS_FCNTL,
	"getpid": unix.SYS_GETPID, "io_uring_enter": unix.SYS_IO_URING_ENTER, "ioctl": unix.SYS_IOCTL,
	"keyctl": unix.SYS_KEYCTL, "mount": unix.SYS_MOUNT, "mq_unlink": unix.SYS_MQ_UNLINK,
	"open_tree": unix.SYS_OPEN_TREE, "perf_event_open": unix.SYS_PERF_EVENT_OPEN,
	"personality": unix.SYS_PERSONALITY, "ptrace": unix.SYS_PTRACE, "setns": unix.SYS_SETNS,
	"shmdt": unix.SYS_SHMDT, "socket": unix.SYS_SOCKET, "socketpair": unix.SYS_SOCKETPAIR,
	"umount2": unix.SYS_UMOUNT2, "unshare": unix.SYS_UNSHARE, "userfaultfd": unix.SYS_USERFAULTFD,

	"socketcall": 102, "ipc": 117, // i386's
	"x32_getpid": 0x40000000 | 39,
}

func main() {
	number, ok := numbers[os.Args[1]]
	if !ok {
		log.Fatalf("unknown call %q", os.Args[1])
	}
	var a [6]uintptr
	for i, text := range os.Args[2:] {
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			log.Fatal(err)
		}
		a[i] = uintptr(value)
	}
	_, _, errno := unix.Syscall6(number, a[0], a[1], a[2], a[3], a[4], a[5])
	fmt.Print(int(errno))
}
