//go:build linux

// Command standalone is package try as a program of its own, to be built for a
// 32-bit ABI.
package main

import "github.com/jail/jail/internal/jailtest/try"

func main() { try.Main() }
