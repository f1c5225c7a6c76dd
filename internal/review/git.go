//go:build linux

package review

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/jail/jail/internal/gitshare"
	"github.com/jail/jail/internal/view"
)

// gitCommand prepares the host's git. It is for the user's own checkout and
// repository, and for a worktree only before any command has run there.
func (w *Work) gitCommand(ctx context.Context, dir Path, args ...string) *exec.Cmd {
	// The system's comes first, since a folder on PATH may be another run's grant.
	program := findGit(path.Dir(gitshare.SystemGit)+":"+os.Getenv("PATH"), func(name string) bool {
		within := func(top string) bool { return top != "" && view.Within(name, top) }
		return within(w.store.Dir) || within(string(dir)) || within(string(w.Target)) || w.store.Writable != nil && w.store.Writable(name)
	})
	cmd := exec.CommandContext(ctx, cmp.Or(program, gitshare.SystemGit), slices.Concat([]string{
		"-C", string(dir), "--no-replace-objects",
		"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "submodule.recurse=false",
	}, args)...)
	if program == "" {
		cmd.Err = exec.ErrNotFound
	}
	// Started from a hook or an alias, jail inherits the place of another repository.
	cmd.Env = slices.DeleteFunc(slices.Clone(w.store.Git.Variables), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_PREFIX"}, name)
	})
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0")
	// A git that is killed leaves its locks behind. So it outlives a killed jail,
	// and holds the work until it is done.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if w.lock != nil {
		cmd.ExtraFiles = []*os.File{w.lock}
	}
	return cmd
}

// findGit returns the first git in a search path that no command can have
// written or aimed a link at, or "".
func findGit(search string, writable func(name string) bool) string {
	for dir := range strings.SplitSeq(search, ":") {
		if !path.IsAbs(dir) {
			continue
		}
		t := view.New().Resolve(dir + "/git")
		if t.Err == nil && t.Mode.IsRegular() && t.Mode&0o111 != 0 && !writable(t.Path) &&
			!slices.ContainsFunc(t.Links, func(link view.Link) bool { return writable(link.Path) }) {
			return dir + "/git"
		}
	}
	return ""
}

// git runs in the user's checkout.
func (w *Work) git(ctx context.Context, args ...string) (string, error) {
	return output(w.gitCommand(ctx, w.Target, args...))
}

// ask is for questions to which git says no with status 1.
func ask(out string, err error) (string, bool, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", false, nil
	}
	return out, err == nil, err
}

type gitError struct {
	error
	said string
}

func (e gitError) Error() string { return "git: " + e.said }
func (e gitError) Unwrap() error { return e.error }

// output returns what git prints, without the last line's end.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", refuse("git is not on PATH, or only where a command could have written it", "install git outside the checkout and the writable grants, or use --draft, which needs none")
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		lines := strings.Split(string(bytes.TrimSpace(exit.Stderr)), "\n")
		return "", gitError{err, fmt.Sprintf("%.400s", strings.TrimPrefix(lines[0], "fatal: "))}
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
