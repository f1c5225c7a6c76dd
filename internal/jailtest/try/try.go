//go:build linux

// Package try is a program for tests that tries one action, mostly a single
// system call, and prints how the kernel answered:
//
//	$ try write /etc/passwd
//	EROFS
//
// The first line is "ok" or the name of the errno, and what the action read
// follows it. The status is 0 either way, so that a refusal cannot be confused
// with a program that never ran.
package try

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// An action does one thing with its arguments, and returns what it read.
type action func(args []string) (string, error)

// Main runs the action that the command line names, and exits.
func Main() {
	if len(os.Args) < 2 {
		fail(errors.New("no action"))
	}
	read, err := find(os.Args[1])(os.Args[2:])
	fmt.Printf("%s\n%s", outcome(err), read)
	os.Exit(0)
}

func find(name string) action {
	general := map[string]action{"batch": batch, "nothing": silent(func([]string) error { return nil })}
	for _, actions := range []map[string]action{general, fileActions(), kernelActions(), networkActions(), processActions()} {
		if found, ok := actions[name]; ok {
			return found
		}
	}
	fail(fmt.Errorf("no action %q", name))
	return nil
}

// batch takes pairs of an action and its one argument. It returns a line for
// each: the outcome, a colon, and what was read.
func batch(args []string) (string, error) {
	var lines strings.Builder
	for pair := range slices.Chunk(args, 2) {
		read, err := find(pair[0])(pair[1:])
		fmt.Fprintf(&lines, "%s:%s\n", outcome(err), read)
	}
	return lines.String(), nil
}

func outcome(err error) string {
	if err == nil {
		return "ok"
	}
	errno, ok := errors.AsType[unix.Errno](err)
	if !ok {
		fail(err)
	}
	return unix.ErrnoName(errno)
}

// silent makes an action of a function that reads nothing.
func silent(do func(args []string) error) action {
	return func(args []string) (string, error) { return "", do(args) }
}

func number(arg string) int {
	n, err := strconv.ParseInt(arg, 0, 0)
	must(err)
	return int(n)
}

// must is for the steps that lead up to the one being tried.
func must(err error) {
	if err != nil {
		fail(err)
	}
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, "try:", err)
	os.Exit(2)
}
