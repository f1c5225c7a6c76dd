//go:build linux

package review

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindGitPassesOverWritablePlaces(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	for _, dir := range []string{"/grant", "/safe"} {
		err = errors.Join(err, os.Mkdir(root+dir, 0o700), os.WriteFile(root+dir+"/git", nil, 0o700))
	}
	if err = errors.Join(err, os.Symlink("grant", root+"/into"), os.Symlink("../safe", root+"/grant/out")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(root)
	writable := func(name string) bool { return strings.HasPrefix(name, root+"/grant/") }
	unsafe := "safe:" + root + "/grant:" + root + "/into:" + root + "/grant/out"
	for search, want := range map[string]string{unsafe: "", unsafe + ":" + root + "/safe": root + "/safe/git"} {
		if got := findGit(search, writable); got != want {
			t.Errorf("found %q in %s, want %q", got, search, want)
		}
	}
}
