//go:build linux

package main

import (
	"fmt"
	"strings"
)

func init() { measures["files"] = measureFiles }

// shuffleFiles is a worst case. It does little but look up paths, each of which
// Landlock checks, in system calls, each of which seccomp sees.
var shuffleFiles = job{
	what: "copy, search and remove 5,000 files",
	argv: []string{"sh", "-c", "cp -R tree copy && grep -rc exports copy && rm -r copy"},
}

var cloneFiles = job{
	what: "git clone and status of 5,000 files",
	argv: []string{"sh", "-c", "git clone -q tree.git copy && git -C copy status && rm -rf copy"},
}

func measureFiles(w *world) ([]comparison, error) {
	if err := w.writeTree(); err != nil {
		return nil, err
	}
	const commit = `git init -q --bare ../tree.git; export GIT_DIR=../tree.git GIT_WORK_TREE=tree
		git add .; git -c user.name=a -c user.email=a@example.com commit -qm first; git repack -qad; mv ../tree.git .`
	if _, err := w.output("sh", "-ec", commit); err != nil {
		return nil, err
	}
	return []comparison{w.overhead(shuffleFiles), w.overhead(cloneFiles)}, nil
}

// writeTree makes a folder shaped like node_modules.
func (w *world) writeTree() error {
	content := strings.Repeat("module.exports = {};\n", 100)
	for i := range 5000 {
		if err := w.write(fmt.Sprintf("tree/package%d/lib/file%d.js", i/20, i), fmt.Sprintf("// %d\n%s", i, content)); err != nil {
			return err
		}
	}
	return nil
}
