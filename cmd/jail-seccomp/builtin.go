//go:build libseccomp

package main

import (
	"fmt"
	"os"
	"path/filepath"

	libseccomp "github.com/seccomp/libseccomp-golang"

	"github.com/jail/jail/seccomp"
)

// writeBuiltin compiles every built-in filter for every target into dir.
func writeBuiltin(dir string) error {
	for goarch := range targetABIs {
		if err := os.MkdirAll(filepath.Join(dir, goarch), 0o777); err != nil {
			return err
		}
		for _, filter := range seccomp.Filters() {
			program, err := compileBuiltin(filter, goarch)
			if err != nil {
				return fmt.Errorf("filter %s for %s: %w", filter, goarch, err)
			}
			if err := os.WriteFile(filepath.Join(dir, goarch, string(filter)+".bpf"), []byte(program), 0o666); err != nil {
				return err
			}
		}
	}
	return nil
}

// compileBuiltin skips no name, so that a misspelling is caught and the result
// does not depend on which calls the installed library knows.
func compileBuiltin(filter seccomp.Filter, goarch string) (seccomp.Program, error) {
	profile := filter.Profile(goarch)
	for _, entry := range profile.Syscalls {
		for _, name := range entry.Names {
			if _, err := libseccomp.GetSyscallFromName(name); err != nil {
				return "", fmt.Errorf("this libseccomp does not know %q; the calls of Linux 6.7 are needed", name)
			}
		}
	}
	return compile(profile, goarch)
}
