//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
)

func init() {
	measures["caches"] = measureCaches
	installers["caches"] = installBubblewrap
}

// installBubblewrap fetches a build that has overlays, if the system's has none
// and micromamba is there to do it.
func installBubblewrap(tools string) error {
	system, err := findBubblewrap("bwrap")
	if _, lacking := exec.LookPath("micromamba"); err != nil || system.overlays || lacking != nil {
		return err
	}
	cmd := exec.Command("micromamba", "create", "-y", "-q", "-p", tools+"/bubblewrap", "-c", "conda-forge", "bubblewrap=0.11.1")
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return cmd.Run()
}

// measureCaches starts from the home of someone who uses Go, Node and Rust. The
// folders are empty, since a launch mounts them without looking inside.
func measureCaches(w *world) ([]comparison, error) {
	const (
		programs = "go/bin .cargo/bin .nvm/versions/node/v22.0.0/bin"
		others   = "go/pkg/mod go/pkg/sumdb .cache/go-build .npm/_cacache .npm/_npx .cargo/registry .cargo/git .rustup/toolchains/stable"
	)
	for dir := range strings.FieldsSeq(programs + " " + others) {
		if err := os.MkdirAll(w.home+"/"+dir, 0o755); err != nil {
			return nil, err
		}
	}
	path := os.Getenv("PATH")
	for dir := range strings.FieldsSeq(programs) {
		path = fmt.Sprintf("%s/%s:%s", w.home, dir, path)
	}
	w.env = append(w.env, "PATH="+path)

	b, err := findBubblewrap(w.tools + "/bubblewrap/bin/bwrap")
	if errors.Is(err, fs.ErrNotExist) {
		b, err = findBubblewrap("bwrap")
	}
	if err != nil {
		return nil, err
	}
	c, err := w.compareStarts(b.program)
	c.what, c.target = "cold start, caches and toolchains", 1
	if !b.overlays {
		c.against += ", binds for overlays"
	}
	return []comparison{c}, err
}
