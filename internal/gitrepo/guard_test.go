//go:build linux

package gitrepo

import (
	"slices"
	"strings"
	"testing"
)

func TestProtected(t *testing.T) {
	s := newScratch(t)
	s.sh(`submodule sub; git worktree add -q wt; touch .git/config.worktree .git/info/attributes shared
		git config include.path ../shared; git config core.hooksPath .husky/_; mkdir -p .husky/_
		hook script; ln -s ../../script .git/hooks/pre-commit`)
	want := []string{s.env.Home + "/.gitconfig"}
	for name := range strings.FieldsSeq(`.git/config .git/config.worktree .git/hooks .git/hooks/pre-commit .git/info/attributes
		.git/modules/sub/config .git/modules/sub/hooks .git/worktrees/wt/commondir .git/worktrees/wt/gitdir
		.husky .husky/_ shared sub/.git wt/.git`) {
		want = append(want, join(s.repo, name))
	}
	for _, dir := range []string{"repo", "repo/wt"} {
		if got := s.guard(dir).Protected; !slices.Equal(got, want) {
			t.Errorf("from %s:\n got %q\nwant %q", dir, got, want)
		}
	}
}

func TestSanitized(t *testing.T) {
	s := newScratch(t)
	if got := s.guard("repo").Sanitized; got != nil {
		t.Errorf("a config without secrets was replaced: %q", got)
	}
	s.sh(`git remote add a https://SECRET@example.com/a; git remote add b https://me:SECRET@example.com/b
		git remote add c ssh://git@example.com/c; git config http.https://example.com/.extraHeader "Authorization: SECRET"
		git config credential.helper "!echo SECRET"; git config url.https://SECRET@example.com/.insteadOf x:
		git config http.proxy me:SECRET@example.com:3128
		git config -f ../private a.token SECRET; git config -f ../private a.other PRIVATE; git config include.path "$ROOT/private"`)
	files := s.guard("repo").Sanitized
	if len(files) != 1 || strings.Contains(string(files[0].Data), "SECRET") {
		t.Fatalf("got %q", files)
	}
	s.place(files)
	want := "https://example.com/a\nhttps://example.com/b\nssh://git@example.com/c"
	if got := s.sh(`for r in a b c; do git remote get-url $r; done`); got != want {
		t.Errorf("remotes are %q", got)
	}
}

func TestBorrowed(t *testing.T) {
	s := newScratch(t)
	s.sh(`git clone -q --shared . ../clone; git -C ../clone worktree add -q ../wt; echo "$HOME" >>../clone/.git/objects/info/alternates`)
	want := []string{s.repo + "/.git/objects"}
	if g := s.guard("wt"); !slices.Equal(g.Borrowed, want) || g.Unverified != nil {
		t.Errorf("outside the grant: %q, %q", g.Borrowed, g.Unverified)
	}
	if g := s.guard("clone"); !slices.Equal(g.Unverified, want) || g.Borrowed != nil {
		t.Errorf("inside the grant: %q, %q", g.Borrowed, g.Unverified)
	}
}

// BenchmarkLaunch sets all that a run costs beside one start of git.
func BenchmarkLaunch(b *testing.B) {
	for _, files := range []string{"100", "100000"} {
		s := newScratch(b)
		s.sh(`o=$(git rev-parse :a); seq ` + files + ` | sed "s,.*,100644 $o\tsome/folder/file&.go," | LC_ALL=C sort | git update-index --index-info`)
		b.Run(files+"/jail", func(b *testing.B) {
			for b.Loop() {
				s.check(s.guard("repo"))
			}
		})
		b.Run(files+"/git", func(b *testing.B) {
			for b.Loop() {
				s.sh(`exec git ls-files a`)
			}
		})
	}
}
