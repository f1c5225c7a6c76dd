//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func init() {
	measures["network"] = measureNetwork
	roles["net-namespace"] = netNamespace
	roles["net-client"] = netClient
}

const (
	// The server has an address of its own, on the loopback of a namespace that
	// the measure makes, because a jail's 127.0.0.1 is the jail's.
	serverAddress = "203.0.113.1:8080"
	bulkSize      = 256 << 20
)

// measureNetwork compares connections through an allowlist with direct ones.
func measureNetwork(w *world) ([]comparison, error) {
	if _, err := w.output("git", "init", "--quiet"); err != nil {
		return nil, err
	}
	cmd := w.command(w.role("net-namespace", w.jail, w.project)...)
	uid, gid := os.Getuid(), os.Getgid()
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
	}
	ask, err := w.converse(cmd)
	if err != nil {
		return nil, err
	}
	return []comparison{
		{what: "download of 256 MiB through --allow-net", subject: ask("jail bulk"), against: "direct loopback", peer: ask("direct bulk"), target: 2},
		{what: "connection and round trip through --allow-net", subject: ask("jail brief"), against: "direct loopback", peer: ask("direct brief"), margin: time.Millisecond},
		{what: "cold start with --allow-net", subject: w.start("--allow-net", "example.test"), against: "jail without", peer: w.start(), target: 1.3},
	}, nil
}

// netNamespace runs the server, and a client for each line of its input.
func netNamespace(args []string) error {
	w := &world{jail: args[0], project: args[1], env: os.Environ()}
	var err error
	if w.self, err = os.Executable(); err != nil {
		return err
	}
	if err := raiseServerAddress(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", serverAddress)
	if err != nil {
		return err
	}
	go serveZeros(listener)
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		where, what, _ := strings.Cut(requests.Text(), " ")
		argv := w.role("net-client", what)
		if where == "jail" {
			argv = append([]string{w.jail, "--ro", w.self, "--allow-net", serverAddress, "--"}, argv...)
		}
		out, err := w.output(argv...)
		if err != nil {
			return err
		}
		fmt.Print(out)
	}
	return nil
}

func raiseServerAddress() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	device, deviceErr := unix.NewIfreq("lo")
	alias, aliasErr := unix.NewIfreq("lo:1")
	if err := errors.Join(deviceErr, aliasErr); err != nil {
		return err
	}
	device.SetUint16(unix.IFF_UP)
	host, _, _ := strings.Cut(serverAddress, ":")
	return errors.Join(unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, device), alias.SetInet4Addr(net.ParseIP(host).To4()), unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias))
}

// serveZeros sends each client as many bytes as it asks for. A client notices a failure.
func serveZeros(listener net.Listener) {
	zeros := make([]byte, 128<<10)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		line, _ := bufio.NewReader(conn).ReadString('\n')
		left, _ := strconv.Atoi(strings.TrimSpace(line))
		for ; left > 0 && err == nil; left -= len(zeros) {
			_, err = conn.Write(zeros[:min(left, len(zeros))])
		}
		conn.Close()
	}
}

// netClient prints the median time of its downloads, in nanoseconds.
func netClient(args []string) error {
	size, count := 1, 101
	if args[0] == "bulk" {
		size, count = bulkSize, 1
	}
	buffer := make([]byte, 128<<10)
	var times []time.Duration
	for range count {
		start := time.Now()
		conn, err := net.Dial("tcp", serverAddress)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(conn, size)
		for left := size; left > 0 && err == nil; left -= len(buffer) {
			_, err = io.ReadFull(conn, buffer[:min(left, len(buffer))])
		}
		times = append(times, time.Since(start))
		if err := errors.Join(err, conn.Close()); err != nil {
			return err
		}
	}
	_, err := fmt.Println(int64(median(times)))
	return err
}
