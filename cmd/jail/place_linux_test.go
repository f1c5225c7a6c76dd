package main

import (
	"errors"
	"os"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"golang.org/x/sys/unix"
)

// TestPlaceSurvivesSwap swaps a folder for a link at the two moments at which a
// running command could: after the path has been checked, and after it is opened.
func TestPlaceSurvivesSwap(t *testing.T) {
	w := jailtest.New(t)
	name := w.Write("sub/vars", "meant")
	w.Write(w.Outside+"/vars", "made-up")
	var read []byte
	jailtest.Must(t, usePlace(name, []string{w.Project}, func(place string) (err error) {
		jailtest.Must(t, os.Rename(w.Path("sub"), w.Path("moved")))
		w.Symlink(w.Outside, "sub")
		read, err = os.ReadFile(place)
		return err
	}))
	if string(read) != "meant" || w.Read(name) != "made-up" {
		t.Errorf("read %q, and the path now leads to %q", read, w.Read(name))
	}
	if err := useWithoutLinks(name, func(string) error { return nil }); !errors.Is(err, unix.ELOOP) {
		t.Errorf("a link that came after the check: got %v, want ELOOP", err)
	}
}
