//go:build !libseccomp

package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "jail-seccomp: cannot compile profiles: this executable was built without libseccomp")
	fmt.Fprintln(os.Stderr, "hint: install libseccomp's headers (libseccomp-dev), then run: go build -tags libseccomp ./cmd/jail-seccomp")
	os.Exit(1)
}
