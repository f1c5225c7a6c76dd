//go:build linux

package main

import (
	"errors"
	"fmt"
)

func init() { measures["gobuild"] = measureGoBuild }

const goProgram = `package main

import (
	"encoding/json"
	"net/http/httptest"
)

func main() { json.NewEncoder(httptest.NewRecorder()).Encode(%d) }
`

// measureGoBuild builds a program of some 200 packages from the host's warm
// cache, which a jail reads through an overlay.
func measureGoBuild(w *world) ([]comparison, error) {
	edits := 0
	edit := func() error {
		edits++
		return w.write("main.go", fmt.Sprintf(goProgram, edits))
	}
	if err := errors.Join(w.write("go.mod", "module example\n\ngo 1.22\n"), edit()); err != nil {
		return nil, err
	}
	// With telemetry on, the go command starts a background process now and then.
	if _, err := w.output("sh", "-c", "go telemetry off && go build"); err != nil {
		return nil, err
	}
	return []comparison{
		w.overhead("warm go build, nothing changed", nil, "go", "build"),
		w.overhead("warm go build, one file edited", edit, "go", "build"),
	}, nil
}
