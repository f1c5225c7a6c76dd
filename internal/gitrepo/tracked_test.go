//go:build linux

package gitrepo

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// indexForms are the ways to store an index, as scripts that bring them about.
var indexForms = map[string]string{
	"v2":       ``,
	"v3":       `touch later; git add -N later`,
	"v4":       `git update-index --index-version 4`,
	"split":    `git config splitIndex.maxPercentChange 100; git update-index --split-index; for f in d/1*; do echo x >$f; done; git rm -q d/2*; touch new; git add .`,
	"split v4": `git config splitIndex.maxPercentChange 100; git update-index --index-version 4 --split-index; echo x >d/7; git rm -q d/8; git add .`,
	"blocks":   `git -c index.threads=3 update-index --index-version 4`,
	"sparse":   `git sparse-checkout set --sparse-index e`,
}

const manyFiles = `mkdir d e; for i in $(seq 100 299) 7 8; do : >d/$i; done; echo same >.env; echo old >e/f; git add .; git commit -qm more; `

func TestIndexAgreesWithGit(t *testing.T) {
	for _, format := range []objectFormat{"sha1", "sha256"} {
		for name, form := range indexForms {
			t.Run(string(format)+" "+name, func(t *testing.T) {
				t.Parallel()
				s := newScratch(t)
				s.sh(`rm -rf .git; new . --object-format=` + string(format) + `; ` + manyFiles + form)
				var got []string
				_, err := scanIndex(s.repo+"/.git", format, func(e entry) {
					got = append(got, fmt.Sprintf("%06o %x 0\t%s", e.mode, e.object, e.name))
				})
				want := strings.Split(s.sh(`git ls-files -s --sparse`), "\n")
				slices.Sort(got)
				slices.Sort(want)
				if err != nil || !slices.Equal(got, want) {
					t.Errorf("got %q, %v\nwant %q", got, err, want)
				}

				s.sh(`echo new >e/f; echo secret >.env.local; echo secret >.env.forged
					git update-index --add --cacheinfo 100644,$(git rev-parse :a),.env.forged`)
				standing := map[string]Tracking{
					".env": Unchanged, s.repo + "/.env": Unchanged, "e/f": Changed, "e": Changed, "d": Changed,
					".env.forged": Changed, ".env.local": Untracked, ".en": Untracked, s.root: Untracked,
				}
				if got, err := s.find("repo").Tracked(slices.Collect(maps.Keys(standing))...); err != nil || !maps.Equal(got, standing) {
					t.Errorf("Tracked = %v, %v", got, err)
				}
			})
		}
	}
}

func TestTrackedFailsClosed(t *testing.T) {
	for _, damage := range []string{`: >.git/index`, `truncate -s -30 .git/index`, `git update-index --split-index; rm .git/sharedindex.*`} {
		s := newScratch(t)
		s.sh(damage)
		if got, err := s.find("repo").Tracked("a"); err == nil {
			t.Errorf("%s: got %v", damage, got)
		}
	}
}

func TestIndexRefusesOffsetsThatSkipEntries(t *testing.T) {
	s := newScratch(t)
	s.sh(manyFiles + indexForms["blocks"])
	for name, offsetAt := range map[string]int{"IEOT": 12, "EOIE": 8} {
		data, err := os.ReadFile(s.repo + "/.git/index")
		at := strings.LastIndex(string(data), name)
		if err != nil || at < 0 {
			t.Fatalf("no %s: %v", name, err)
		}
		data[at+offsetAt+3]++
		if _, err := parseIndex(data, 20, func(entry) {}); err == nil {
			t.Errorf("a forged %s was accepted", name)
		}
	}
}

func FuzzIndex(f *testing.F) {
	for _, form := range []string{`:`, `git update-index --index-version 4`, `git update-index --split-index; echo b >a; git add a`} {
		s := newScratch(f)
		s.sh(form)
		data, err := os.ReadFile(s.repo + "/.git/index")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, []byte{})
	}
	f.Fuzz(func(t *testing.T, data, bitmaps []byte) {
		count := 0
		visit := func(e entry) {
			if count++; len(e.object) != 20 || count > len(data) {
				t.Fatalf("entry %d is %+v", count, e)
			}
		}
		_, _ = parseIndex(data, 20, visit)
		_ = parseShared(data, 20, bitmaps, nil, visit)
	})
}
