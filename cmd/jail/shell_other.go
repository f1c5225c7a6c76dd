//go:build !linux

package main

import (
	"os"
	"syscall"
)

func substitutedPipes([]string) []*os.File { return nil }

func mimicSignal(syscall.Signal) {}
