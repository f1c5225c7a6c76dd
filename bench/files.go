//go:build linux

package main

import (
	"fmt"
	"strings"
)

func init() { measures["files"] = measureFiles }

// measureFiles copies, searches and removes a tree shaped like node_modules.
// Nearly all of that is path look-ups, each of which Landlock checks.
func measureFiles(w *world) ([]comparison, error) {
	content := strings.Repeat("module.exports = {};\n", 100)
	for i := range 5000 {
		if err := w.write(fmt.Sprintf("tree/package%d/lib/file%d.js", i/20, i), content); err != nil {
			return nil, err
		}
	}
	const job = "cp -R tree copy && grep -rc exports copy && rm -r copy"
	return []comparison{w.overhead("copy, search and remove 5,000 files", nil, "sh", "-c", job)}, nil
}
