//go:build linux

package gitrepo

import (
	"errors"
	"testing"
)

func TestFind(t *testing.T) {
	s := newScratch(t)
	s.sh(`submodule sub; mkdir -p d/e ../none; ln -s repo ../link; git worktree add -q ../wt
		git clone -q --bare . ../bare; git -C ../bare worktree add -q ../barewt`)
	for dir, want := range map[string]struct {
		worktree, gitDir, commonDir string
		linked                      bool
	}{
		"link/d/e": {"repo", "repo/.git", "repo/.git", false},
		"wt":       {"wt", "repo/.git/worktrees/wt", "repo/.git", true},
		"repo/sub": {"repo/sub", "repo/.git/modules/sub", "repo/.git/modules/sub", true},
		"barewt":   {"barewt", "bare/worktrees/barewt", "bare", true},
		"bare":     {"", "bare", "bare", false},
	} {
		r := Repository{GitDir: join(s.root, want.gitDir), CommonDir: join(s.root, want.commonDir)}
		if want.worktree != "" {
			r.Worktree = join(s.root, want.worktree)
		}
		if got := s.find(dir); got == nil || *got != r || got.Linked() != want.linked {
			t.Errorf("Find(%s) = %+v, want %+v", dir, got, want)
		}
	}
	if r := s.find("none"); r != nil && r.holds(s.repo) {
		t.Errorf("Find(none) = %+v", r)
	}
}

func TestFindRefusesForgedPointers(t *testing.T) {
	for name, forge := range map[string]string{
		"pointer":            `echo "gitdir: ../repo/.git" >.git`,
		"link":               `ln -s ../repo/.git .git`,
		"pointer to a link":  `ln -s ../repo/.git x; echo "gitdir: x" >.git`,
		"another's worktree": `cp ../wt/.git .`,
		"commondir":          `git init -q; echo ../../repo/.git >.git/commondir; echo "$PWD/.git" >.git/gitdir`,
		"own backlink": `mkdir -p worktrees/x; echo "gitdir: worktrees/x" >.git; echo "$PWD/.git" >worktrees/x/gitdir
			echo "$ROOT/repo/.git" >worktrees/x/commondir`,
		"separate git folder": `rm -rf ../repo/.git; git init -q --separate-git-dir ../repo/.git`,
	} {
		s := newScratch(t)
		s.sh(`git worktree add -q ../wt; mkdir ../grant; cd ../grant; ` + forge)
		r, err := Find(s.root + "/grant")
		if e := new(PointerError); r != nil || !errors.As(err, &e) || e.Target != s.repo+"/.git" {
			t.Errorf("%s: got %+v, %v", name, r, err)
		}
	}
}

func TestFindRefusesOddFiles(t *testing.T) {
	for _, plant := range []string{`mkfifo .git`, `truncate -s 100G .git`, `ln -s /dev/zero .git`, `ln -s .git .git`, `echo junk >.git`} {
		s := newScratch(t)
		s.sh(`rm -rf .git; ` + plant)
		if r, err := Find(s.repo); err == nil {
			t.Errorf("%s: got %+v", plant, r)
		}
	}
}
