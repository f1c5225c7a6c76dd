//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A world is a scratch home and project, so that a measure neither depends on
// the user's files nor changes them.
type world struct {
	root, home, project string
	jail, self          string   // the two programs
	env                 []string // of every command
	cleanups            []func() error
}

func newWorld(jail string) (*world, error) {
	jail, err := filepath.Abs(jail)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// Not in /tmp, which may be in memory, and which a jail replaces.
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp(cache, "jail-bench-")
	if err != nil {
		return nil, err
	}
	w := &world{root: root, home: root + "/home", project: root + "/project", jail: jail, self: self}
	w.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.home, "LANG=C.UTF-8"}
	if err := errors.Join(os.Mkdir(w.home, 0o755), os.Mkdir(w.project, 0o755)); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *world) close() error {
	var errs []error
	for _, cleanup := range w.cleanups {
		errs = append(errs, cleanup())
	}
	return errors.Join(append(errs, os.RemoveAll(w.root))...)
}

// write makes a file in the project, and its parents.
func (w *world) write(name, content string) error {
	path := filepath.Join(w.project, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// command returns an unconfined command that starts in the project.
func (w *world) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = w.project, w.env, os.Stderr
	return cmd
}

// role returns the arguments that run this program as one of [roles].
func (w *world) role(name string, args ...string) []string {
	return append([]string{w.self, name}, args...)
}

// output runs a command and returns what it printed.
func (w *world) output(argv ...string) (string, error) {
	out, err := w.command(argv...).Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
	}
	return string(out), nil
}

// timeCommand returns the time from cmd's start to its end.
func timeCommand(cmd *exec.Cmd) (time.Duration, error) {
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("%s: %w", cmd, err)
	}
	return time.Since(start), nil
}
