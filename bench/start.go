//go:build linux

package main

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

func init() {
	measures["start"] = measureStart
	measures["parallel"] = measureParallel
}

// measureStart runs /bin/true in a git checkout, from exec to exit.
func measureStart(w *world) ([]comparison, error) {
	c, err := w.compareStarts()
	c.what, c.target = "cold start", 0.95
	return []comparison{c}, err
}

// measureParallel makes many such launches at once, until the last has ended.
func measureParallel(w *world) ([]comparison, error) {
	const launches = 100
	c, err := w.compareStarts()
	c.what, c.target, c.launches = fmt.Sprintf("launches, %d at once", launches), 1, launches
	c.subject, c.peer = atOnce(launches, c.subject), atOnce(launches, c.peer)
	return []comparison{c}, err
}

// compareStarts makes the project a checkout, and sets a launch of jail with
// these flags against the like of it in bubblewrap.
func (w *world) compareStarts(flags ...string) (comparison, error) {
	if _, err := w.output("git", "init", "--quiet"); err != nil {
		return comparison{}, err
	}
	b, err := findBubblewrap()
	if err != nil {
		return comparison{}, err
	}
	peer, name, err := b.startLike(w, flags...)
	return comparison{subject: w.start(flags...), against: name, peer: peer}, err
}

func atOnce(n int, one trial) trial {
	return func() (time.Duration, error) {
		errs := make([]error, n)
		var all sync.WaitGroup
		start := time.Now()
		for i := range errs {
			all.Go(func() { _, errs[i] = one() })
		}
		all.Wait()
		return time.Since(start), errors.Join(errs...)
	}
}
