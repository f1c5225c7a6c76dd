//go:build linux

package defaults

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A scratch is a made-up machine. In its methods' arguments ~ stands for the
// home, and ^ for the folder above it.
type scratch struct {
	t    *testing.T
	root string
	Host
}

// newScratch makes each of files: "dir/", "program*", "link -> target",
// "file = text" or an empty "file".
func newScratch(t *testing.T, files ...string) *scratch {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	s := &scratch{t, root, Host{Home: root + "/home"}}
	for _, file := range append([]string{"~/"}, files...) {
		file = s.abs(file)
		link, target, isLink := strings.Cut(file, " -> ")
		path, text, _ := strings.Cut(link, " = ")
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch program, isProgram := strings.CutSuffix(path, "*"); {
		case isLink:
			must(t, os.Symlink(target, link))
		case isProgram:
			must(t, os.WriteFile(program, nil, 0o755))
		case !strings.HasSuffix(path, "/"):
			must(t, os.WriteFile(path, []byte(text), 0o644))
			must(t, os.Chmod(path, 0o644))
		}
	}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *scratch) abs(text string) string {
	return strings.NewReplacer("~", s.root+"/home", "^", s.root).Replace(text)
}

func (s *scratch) setenv(variables string) {
	s.Env = append(s.Env, strings.Fields(s.abs(variables))...)
}

// expect compares the paths of entries, in any order, with a list.
func (s *scratch) expect(what string, entries []Entry, want string) {
	s.t.Helper()
	var got []string
	for _, e := range entries {
		if e.Reason == "" {
			s.t.Errorf("%s has no reason", e.Path)
		}
		got = append(got, e.Path)
	}
	s.expectList(what, got, want)
}

func (s *scratch) expectList(what string, got []string, want string) {
	s.t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(strings.FieldsSeq(s.abs(want)))) {
		short := strings.NewReplacer(s.root+"/home", "~", s.root, "^").Replace(strings.Join(got, " "))
		s.t.Errorf("%s:\n got %s\nwant %s", what, short, want)
	}
}

func (s *scratch) listing(dir string) (names []string) {
	s.t.Helper()
	entries, err := os.ReadDir(s.abs(dir))
	must(s.t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func TestTablesAreWellFormed(t *testing.T) {
	groups := slices.Concat(credentials, homeHostRun, systemSecrets, systemSettings)
	for _, row := range projectHostRun {
		groups = append(groups, group{row.reason, "/", row.names})
	}
	for _, tool := range toolchains {
		groups = append(groups, group{tool.name, tool.root, tool.shown + " " + tool.settings + " " + tool.caches})
	}
	for _, g := range groups {
		if g.reason == "" || g.in == "" || strings.TrimSpace(string(g.names)) == "" {
			t.Errorf("%v has an empty field", g)
		}
		for place := range strings.FieldsSeq(string(g.in)) {
			if !strings.ContainsAny(place[:1], "/~$") || filepath.Clean(place) != place {
				t.Errorf("%v: bad place %q", g, place)
			}
		}
		for name := range g.names.all() {
			if !filepath.IsLocal(name) || filepath.Clean(name) != name {
				t.Errorf("%v: bad name %q", g, name)
			}
		}
	}
}

func TestNoHome(t *testing.T) {
	var h Host
	if found := Credentials(h, "/"); len(found) > 0 {
		t.Errorf("credentials: %v", found)
	}
	if tools := Toolchains(h, nothing); len(tools.ReadOnly)+len(tools.Caches)+len(tools.Scratch) > 0 {
		t.Errorf("toolchains: %v", tools)
	}
}

// BenchmarkLaunch measures what each launch asks, on this machine's real home.
func BenchmarkLaunch(b *testing.B) {
	h := Host{Home: os.Getenv("HOME"), Env: os.Environ(), Root: os.Getuid() == 0}
	dir := b.TempDir()
	for b.Loop() {
		System(h)
		Environment(h)
		Toolchains(h, nothing)
		Credentials(h, dir)
		HostRun(h, dir, nil)
	}
}
