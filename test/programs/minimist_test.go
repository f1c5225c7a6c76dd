//go:build linux

package programs

import (
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// minimist's coverage tool writes to the home, which a sandbox has to allow
// without letting the real one change.
func TestMinimist(t *testing.T) {
	w := newUser(t, "node", "npm", "tar")
	worktree := w.Mkdir("worktree")
	runAsCaller(t, w.Outside, "npm", "pack", "minimist@1.2.8")
	runAsCaller(t, worktree, "tar", "-xzf", w.Outside+"/minimist-1.2.8.tgz", "--strip-components=1")
	// Leave out the lint and audit scripts, and the packages that only they need.
	runAsCaller(t, worktree, "npm", "pkg", "delete", "scripts.pretest", "scripts.posttest", "devDependencies")
	runAsCaller(t, worktree, "npm", "install", "--save-dev", "--ignore-scripts", "--no-audit", "nyc@10.3.2", "tape@5.6.3")
	w.Own(worktree)
	passed := []string{"# tests 153\n", "# pass  153\n", "Coverage summary"}

	wantOutput(t, w.Jail("--rw", "./worktree", "--", "npm", "test"), passed...)
	if !w.Exists("worktree/coverage/index.html") {
		t.Error("the coverage report is not in the worktree")
	}
	if left := w.Run("ls", "-A", w.Home).OK(t); left != "" {
		t.Errorf("the real home gained:\n%s", left)
	}

	control := w.Command("sh", "-c", "npm test")
	control.Dir = worktree
	wantOutput(t, jailtest.Run(t, control), passed...)
}
