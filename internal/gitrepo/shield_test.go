//go:build linux

package gitrepo

import (
	"os"
	"strings"
	"testing"
)

func TestShield(t *testing.T) {
	s := newScratch(t)
	s.sh(`mkdir ../jail; git config --global core.excludesFile '~/ignore'; printf '*.log' >~/ignore; new ../other; mv ../other '../o [1]'`)
	var lists [][]string
	for _, dir := range []string{"repo", "o [1]"} {
		r := s.find(dir)
		var masked []string
		for _, name := range []string{".env", ".env.local", `it's "a" *key `, "1:x"} {
			masked = append(masked, join(r.Worktree, name))
		}
		s.sh(`cd "$DIR"; for f in .env "it's \"a\" *key " 1:x; do echo secret >"$f"; done; git add .; git commit -qm secrets
			for f in .env .env.local "it's \"a\" *key " 1:x; do : >"$f"; done; echo b >a; touch x.log new`, "DIR="+r.Worktree)
		files, variables, err := r.Shield(s.env, masked, s.root+"/jail")
		if err != nil {
			t.Fatal(err)
		}
		s.place(files)
		lists = append(lists, variables)
	}
	variables, err := JoinSettings(lists...)
	if err != nil {
		t.Fatal(err)
	}
	const stage = `cd "$ROOT/$DIR"; git commit -qam a; git add -A; git commit -qm b; git diff --name-only HEAD~2 HEAD; git status -s; git reset -q HEAD~2`
	for _, dir := range []string{"DIR=repo", "DIR=o [1]"} {
		if got := s.sh(stage, append(variables, dir)...); got != "a\nnew" {
			t.Errorf("%s: staged %q", dir, got)
		}
		if got := s.sh(stage, dir); !strings.Contains(got, ".env\n.env.local") {
			t.Errorf("%s: even without the shield, staged only %q", dir, got)
		}
	}
}

func TestShieldWithAnotherFilter(t *testing.T) {
	s := newScratch(t)
	s.sh(`git config filter.up.clean 'tr a-z A-Z'; echo '*.key filter=up' >.gitattributes
		echo secret >"it's %f.key"; git add .; git commit -qm keys; : >"it's %f.key"; echo open >b.key`)
	files, variables, err := s.find("repo").Shield(s.env, []string{s.repo + "/it's %f.key"}, s.root)
	if err != nil {
		t.Fatal(err)
	}
	s.place(files)
	if got := s.sh(`git add -A; git show ":it's %f.key" :b.key`, variables...); got != "SECRET\nOPEN" {
		t.Errorf("staged %q", got)
	}
}

func TestShieldWithAMaskedFolder(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root passes through a folder of mode 0")
	}
	s := newScratch(t)
	s.sh(`mkdir keys; echo secret >keys/k; git add .; git commit -qm keys; rm keys/k; chmod 0 keys; echo b >a`)
	files, variables, err := s.find("repo").Shield(s.env, []string{s.repo + "/keys"}, s.root)
	if err != nil {
		t.Fatal(err)
	}
	s.place(files)
	if got := s.sh(`{ git add -A; git commit -qam b; } 2>/dev/null; chmod 700 keys; git diff --name-only HEAD~ HEAD`, variables...); got != "a" {
		t.Errorf("staged %q", got)
	}
}

func TestShieldCopiesNoSecret(t *testing.T) {
	for _, path := range []string{"~/key", ".env", "link", ".git/config"} {
		s := newScratch(t)
		s.sh(`echo SECRET | tee ~/key >.env; ln -s ~/key link; git config a.token SECRET; git config core.excludesFile "$P"`, "P="+path)
		files, _, err := s.find("repo").Shield(s.env, []string{s.repo + "/.env"}, "/unused")
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range files {
			if strings.Contains(string(f.Data), "SECRET") {
				t.Errorf("%s was copied to %s", path, f.Path)
			}
		}
	}
}
