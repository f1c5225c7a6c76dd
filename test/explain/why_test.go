//go:build linux

package explain_test

import (
	"encoding/json"
	"flag"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/try"
	"github.com/jail/jail/sandbox"
)

func TestAnswers(t *testing.T) {
	w := jailtest.New(t)
	furnish(w)
	w.Env = append(w.Env, "TOKEN=made-up-value", "OTHER=made-up-value")
	w.Write(w.Home+"/.npmrc", "registry=https://npm.test/\n")
	file := w.Write("p.toml", "rw = '.'\nallow-net = ['*.a.test', '@npm']\ndeny-net = 'bad.a.test'\nenv = ['SET=made-up-value']\nsecret = 'OTHER@api.test'\nhide = 'ro'\n")
	for _, c := range []struct {
		subject string
		status  int
		want    string
	}{
		{"script", 0, "allowed (read-write)\nwhy:  --rw " + w.Project + " from " + file + ":1\n"},
		{"new", 0, "does not exist yet"},
		{".envrc", 0, "allowed (read-only)\nwhy:  direnv runs it, by default"},
		{"/etc/passwd", 0, "at /etc, by default"},
		{".env", 1, "hint: --ro " + w.Project + "/.env allows it"},
		{"ro/f", 1, file + ":6"},
		{"link", 1, w.Outside + "/f: not allowed\nwhy:  no grant covers it"},
		{"~/.ssh/id", 1, "credential (SSH keys)"},
		{"~/.config/jail/mine.toml", 1, "no flag shows"},
		{"~", 1, "(scratch)"},
		{"./a\x1b[2J", 0, `a\x1b[2J`},

		{"x.a.test", 0, "--allow-net *.a.test from " + file + ":2"},
		{"https://user:made-up-value@X.A.test/path", 0, "x.a.test: allowed"},
		{"npm.test", 0, "--allow-net @npm from " + file + ":2"},
		{"api.test", 0, "--secret OTHER@api.test from " + file + ":5"},
		{"x.a.test:22", 1, "hint: --allow-net x.a.test:22 allows it"},
		{"bad.a.test", 1, "--deny-net bad.a.test from " + file + ":3"},
		{"localhost:5432", 1, "--host-port 5432"},

		{"$PATH", 0, "pass by default"},
		{"$JAIL", 0, "jail sets it"},
		{"${SET}", 0, "--env SET from " + file + ":4"},
		{"$TOKEN", 1, "hint: --env TOKEN passes it on"},
		{"TOKEN", 1, "$TOKEN: not allowed"},
		{"$OTHER", 1, "placeholder"},
		{"$UNSET", 1, "it is not set"},

		{"", 125, "single quotes"},
		{"made-up-value", 125, "the shell has expanded"},
		{"*.a.test", 125, "one host"},
		{"@npm", 125, "one host"},
		{"script/f", 125, "not a directory"},
	} {
		r := w.Jail("why", "--policy", file, c.subject)
		if output := r.Stdout + r.Stderr; r.Status != c.status || !strings.Contains(output, c.want) || strings.Contains(output, "made-up-value") {
			t.Errorf("want %d and %q: %v", c.status, c.want, r)
		}
	}
}

// The tree has what the defaults hide and protect, and links of every kind.
var (
	folders = []string{".", "a", "a/b", "ab"}
	files   = []string{"f", "a/f", "a/b/f", "ab/f", "a/.env", "a/.envrc"}
	links   = map[string]string{"to-b": "a/b", "a/to-ab": "../ab", "a/b/to-f": "../../f"}
	asked   = slices.Concat(files, []string{"to-b/f", "to-b/../f", "a/to-ab/f", "a/b/to-f", "ab/../a/f"})
	granted = slices.Concat(folders, files, []string{"to-b", "to-b/f", "a/to-ab", "a/b/to-f"})
)

const content = "the host's"

func plant(t *testing.T, w *jailtest.World, tree string) {
	t.Helper()
	jailtest.Must(t, os.RemoveAll(tree))
	for _, name := range files {
		w.Write(path.Join(tree, name), content)
	}
	for name, target := range links {
		w.Symlink(target, path.Join(tree, name))
	}
}

// onHost reads a file without cleaning its path, in which ".." follows a link.
func onHost(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	jailtest.Must(t, err)
	return string(data)
}

// Pass -rapid.seed and -rapid.checks to explore other sets of rules.
func TestWhyAgreesWithTheKernel(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		jailtest.Must(t, seed.Set("1"))
	}
	jailtest.Must(t, flag.Set("rapid.nofailfile", "true"))

	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		outcomes := map[sandbox.Access]int{}
		rapid.Check(t, func(rt *rapid.T) {
			tree := rapid.SampledFrom([]string{w.Outside, w.Home}).Draw(rt, "in") + "/tree"
			plant(t, w, tree)
			flags := []string{"--rw", "."}
			for range rapid.IntRange(1, 6).Draw(rt, "rules") {
				flags = append(flags, rapid.SampledFrom([]string{"--rw", "--ro", "--hide"}).Draw(rt, "flag"), tree+"/"+rapid.SampledFrom(granted).Draw(rt, "path"))
			}
			if rapid.IntRange(0, 4).Draw(rt, "layers") == 4 {
				flags = append(flags, "--without", "namespaces")
			}
			for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(asked), 3, 3, rapid.ID).Draw(rt, "asked") {
				name = tree + "/" + name
				said := w.Jail(slices.Concat([]string{"why", "--json"}, flags, []string{name})...)
				before := onHost(t, name)
				did := w.TryIn(flags, "batch", "read", name, "write", name)
				if said.Status == 125 && did.Status == 125 {
					return // neither takes this policy
				}
				var answer sandbox.Answer
				if err := json.Unmarshal([]byte(said.Stdout), &answer); err != nil || did.Status != 0 {
					rt.Fatalf("%v\n%v", said, did)
				}
				read, written := strings.Contains(did.Stdout, content), onHost(t, name) == before+try.Written
				if answer.Allowed != read || (said.Status == 0) != read || (answer.Access == sandbox.AccessReadWrite) != written {
					rt.Fatalf("the kernel lets it be read: %t, and written: %t\n%v\n%v", read, written, said, did)
				}
				outcomes[answer.Access]++
			}
		})
		if len(outcomes) < 4 {
			t.Errorf("too few kinds of answer were drawn: %v", outcomes)
		}
	})
}
