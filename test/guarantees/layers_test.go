//go:build linux

package guarantees_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/landlock"
)

func TestMountsAloneStopOutsideWrites(t *testing.T) {
	checkRefusals(t, func(_ *testing.T, w *jailtest.World) []string {
		furnishOutside(w)
		return grant("--without", "landlock", "--ro", w.Outside)
	}, []refusal{
		{"append", do("write", "../outside/file"), unix.EROFS},
		{"truncate", do("truncate", "../outside/file"), unix.EROFS},
		{"create", do("create", "../outside/new"), unix.EROFS},
		{"unlink", do("unlink", "../outside/file"), unix.EROFS},
		{"chmod", do("chmod", "../outside/file"), unix.EROFS},
		{"through a link", do("write", "file-link"), unix.EROFS},
		{"hard link", do("link", "../outside/file", "hard"), unix.EXDEV},
		{"beside the grant", do("create", "../new"), unix.EROFS},
	})
}

// EACCES on the user's own files can only come from Landlock: a mount would
// answer EROFS or ENOENT first.
func TestLandlockAloneStopsOutsideWrites(t *testing.T) {
	refusals := []refusal{
		{"append", do("write", "../outside/file"), unix.EACCES},
		{"create", do("create", "../outside/new"), unix.EACCES},
		{"mkdir", do("mkdir", "../outside/new"), unix.EACCES},
		{"unlink", do("unlink", "../outside/file"), unix.EACCES},
		{"through a link", do("write", "file-link"), unix.EACCES},
		{"hard link", do("link", "../outside/file", "hard"), unix.EXDEV},
		{"move out of the grant", do("rename", "mine", "../outside/file"), unix.EACCES},
		{"beside the grant", do("create", "../new"), unix.EACCES},
	}
	if landlockABI(t) >= landlock.TruncateABI {
		refusals = append(refusals, refusal{"truncate", do("truncate", "../outside/file"), unix.EACCES})
	}
	checkRefusals(t, func(_ *testing.T, w *jailtest.World) []string {
		furnishOutside(w)
		return grant("--without", "namespaces", "--ro", w.Outside)
	}, refusals)
}

// Only Landlock stops a write to a FIFO on a read-only mount, so this shows that
// it is in force by default, and that --without turns it off.
func TestLandlockAddsToTheMounts(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		const fifo = "../outside/fifo"
		w.Try("mkfifo", fifo).Expect(t, 0)
		open(t, w.Path(fifo), unix.O_RDWR)

		w.Try("write", fifo).Expect(t, 0)
		w.TryIn(grant("--ro", w.Outside), "write", fifo).Expect(t, unix.EACCES)
		w.TryIn(grant("--ro", w.Outside, "--without", "landlock"), "write", fifo).Expect(t, 0)
	})
}

func TestAMissingLayerIsAnnounced(t *testing.T) {
	for _, layer := range []string{"landlock", "namespaces"} {
		t.Run(layer, func(t *testing.T) {
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
				equal(t, "stderr with every layer", w.TryIn(grant(), "nothing").Stderr, "")

				r := w.TryIn(grant("--without", layer), "create", "file")
				r.Expect(t, 0)
				if !strings.Contains(r.Stderr, "writes") {
					t.Errorf("jail did not name the weaker guarantee: %v", r)
				}
			})
		})
	}
}

func TestARuleThatNeedsAMissingLayerIsRefused(t *testing.T) {
	for _, flag := range []string{"--ro", "--hide"} {
		t.Run(flag, func(t *testing.T) {
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
				flags := grant(flag, w.Write("file", secret))
				w.TryIn(flags, "nothing").Expect(t, 0)
				if r := w.TryIn(append(flags, "--without", "namespaces"), "nothing"); r.Status != 125 || r.Stdout != "" {
					t.Errorf("jail did not refuse to start: %v", r)
				}
			})
		})
	}
}
