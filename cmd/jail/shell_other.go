//go:build !linux

package main

import (
	"os"
	"syscall"
)

func substitutedPipes([]string) []*os.File { return nil }

func passOnInterrupt(syscall.Signal) {}
