//go:build linux

package main

import (
	"strings"
	"testing"
	"time"
)

func TestSidesTakeTurnsAndOutliersDoNotCount(t *testing.T) {
	var order string
	side := func(name string, usual time.Duration) trial {
		return func() (time.Duration, error) {
			if order += name; strings.Count(order, name) <= 3 {
				return time.Hour, nil
			}
			return usual, nil
		}
	}
	c := comparison{subject: side("s", 3*time.Millisecond), peer: side("p", 2*time.Millisecond)}
	r, err := c.run(0)
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.Repeat("spps", 5); order != want {
		t.Errorf("order = %s, want %s", order, want)
	}
	if r.subjectTime != 3*time.Millisecond || r.peerTime != 2*time.Millisecond || r.roundsRun != 9 {
		t.Errorf("medians = %v and %v of %d rounds", r.subjectTime, r.peerTime, r.roundsRun)
	}
}

func TestRoundsAreComparedInPairs(t *testing.T) {
	side := func(times ...time.Duration) trial {
		return func() (next time.Duration, _ error) {
			next, times = times[0], times[1:]
			return next, nil
		}
	}
	// The machine slows down between the two sides of the third counted round.
	c := comparison{subject: side(1, 11, 11, 22, 22, 22), peer: side(1, 10, 10, 10, 20, 20), rounds: 5}
	if r, err := c.run(0); err != nil || r.ratio != 1.1 || r.doubt != 0.55 {
		t.Errorf("got %v ±%v, %v; want 1.1 ±0.55", r.ratio, r.doubt, err)
	}
}

func TestEachKindOfTargetIsMarked(t *testing.T) {
	timed := func(c comparison) row {
		return result{c, 9, 3 * time.Millisecond, 2 * time.Millisecond, 1.5, 0.01}.row()
	}
	for _, c := range []struct {
		row  row
		want string
	}{
		{timed(comparison{}), "3.00 ms 2.00 ms 9 1.500 ±0.010 none"},
		{timed(comparison{target: 1.5}), "3.00 ms 2.00 ms 9 1.500 ±0.010 1.50 met"},
		{timed(comparison{target: 1.25}), "3.00 ms 2.00 ms 9 1.500 ±0.010 1.25 MISSED"},
		{timed(comparison{margin: time.Millisecond}), "3.00 ms 2.00 ms 9 +1.00 ms +1.00 ms met"},
		{timed(comparison{margin: time.Millisecond / 2}), "3.00 ms 2.00 ms 9 +1.00 ms +0.50 ms MISSED"},
		{timed(comparison{launches: 3, target: 1}), "1000/s 1500/s 9 1.500 ±0.010 1.00 MISSED"},
		{sizeRow("", 4e6, 4e6), "4.00 MB 1 4.00 MB 4.00 MB met"},
		{sizeRow("", 4.1e6, 4e6), "4.10 MB 1 4.10 MB 4.00 MB MISSED"},
	} {
		var table strings.Builder
		if err := printTable(&table, []row{c.row}); err != nil {
			t.Fatal(err)
		}
		_, line, _ := strings.Cut(table.String(), "\n")
		if got := strings.Join(strings.Fields(line), " "); got != c.want {
			t.Errorf("row = %q, want %q", got, c.want)
		}
	}
}
