//go:build !linux

package sandbox

import (
	"context"
	"os"
	"runtime"
	"syscall"
)

var errNotLinux = &UnsupportedError{
	Cause:  "not-linux",
	Layer:  LayerNamespaces,
	Reason: "jail needs Linux, and this is " + runtime.GOOS,
	Fix:    "run it in a Linux virtual machine",
}

type (
	session struct{}
	run     struct{}
)

func callerHome() string {
	home, _ := os.UserHomeDir() // without one, ~ means nothing
	return home
}

func open(context.Context, Policy, launch) (*session, error) { return nil, errNotLinux }
func start(*Cmd) (*run, error)                               { return nil, errNotLinux }
func resolve(Policy) (*Resolved, error)                      { return nil, errNotLinux }
func exportOCI(Policy, []string) ([]byte, error)             { return nil, errNotLinux }
func probeHost(context.Context, Policy) (*Report, error)     { return nil, errNotLinux }

func (*session) ended() <-chan struct{}        { return nil }
func (*session) close() error                  { return errNotLinux }
func (*run) wait() (*Result, error)            { return nil, errNotLinux }
func (*run) signal(syscall.Signal, bool) error { return errNotLinux }

func (*session) allow(string) error { return errNotLinux }

func why(Policy, string) (*Answer, error) { return nil, errNotLinux }
