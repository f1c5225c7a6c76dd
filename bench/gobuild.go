//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func init() { measures["gobuild"] = measureGoBuild }

const goProgram = `package main

import (
	"encoding/json"
	"net/http/httptest"
)

func main() { json.NewEncoder(httptest.NewRecorder()).Encode(%d) }
`

var goBuild = job{what: "warm go build, nothing changed", argv: []string{"go", "build"}}

// measureGoBuild builds a program of some 200 packages from the host's warm
// cache, which a jail reads through an overlay.
func measureGoBuild(w *world) ([]comparison, error) {
	edit, err := w.buildGoProgram()
	if err != nil {
		return nil, err
	}
	return []comparison{
		w.overhead(goBuild),
		w.overhead(job{"warm go build, one file edited", goBuild.argv, edit}),
		w.overhead(job{"old cache go build, nothing changed", goBuild.argv, w.ageGoCache}),
		w.overhead(job{"old cache go build, one file edited", goBuild.argv, func() error { return errors.Join(edit(), w.ageGoCache()) }}),
	}, nil
}

// buildGoProgram warms the cache, and returns a function that changes the source.
func (w *world) buildGoProgram() (edit func() error, err error) {
	edits := 0
	edit = func() error {
		edits++
		return w.write("main.go", fmt.Sprintf(goProgram, edits))
	}
	if err := errors.Join(w.write("go.mod", "module example\n\ngo 1.22\n"), edit()); err != nil {
		return nil, err
	}
	// Telemetry is off in a jail, so the other side must not pay for it either.
	_, err = w.output("sh", "-c", "go telemetry off && go build")
	return edit, err
}

// ageGoCache makes the cache as it is after an hour's rest. Go then sets the time
// of each entry that it uses, and for that an overlay copies the entry.
func (w *world) ageGoCache() error {
	entries, err := filepath.Glob(w.home + "/.cache/go-build/*/*-[ad]")
	old := time.Now().Add(-2 * time.Hour)
	for _, entry := range entries {
		err = errors.Join(err, os.Chtimes(entry, old, old))
	}
	return err
}
