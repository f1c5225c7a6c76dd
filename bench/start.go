//go:build linux

package main

import "time"

func init() { measures["start"] = measureStart }

// measureStart runs /bin/true in a git checkout, from exec to exit.
func measureStart(w *world) ([]comparison, error) {
	if _, err := w.output("git", "init", "--quiet"); err != nil {
		return nil, err
	}
	bubblewrap, err := w.bubblewrapLike("--rw", w.project)
	if err != nil {
		return nil, err
	}
	return []comparison{{
		what: "cold start",
		subject: func() (time.Duration, error) {
			return timeCommand(w.command(w.jail, "--rw", w.project, "--", "/bin/true"))
		},
		against: "bubblewrap",
		peer: func() (time.Duration, error) {
			return timeCommand(bubblewrap("/bin/true"))
		},
		target: 1.25,
	}}, nil
}
