//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// A trial does one side's work once, and returns the time that counts.
type trial func() (time.Duration, error)

// A comparison is one row of the table.
type comparison struct {
	what, against string
	subject, peer trial
	target        float64 // the highest acceptable ratio; 0 if there is none
}

// A result holds the medians of a comparison.
type result struct {
	comparison
	rounds                int
	subjectTime, peerTime time.Duration
}

const minRounds = 9

// run repeats both trials for about the budget, after a round that warms them.
func (c comparison) run(budget time.Duration) (result, error) {
	trials := [2]trial{c.subject, c.peer}
	var times [2][]time.Duration
	var deadline time.Time
	for round := 0; round <= minRounds || time.Now().Before(deadline); round++ {
		// Going second has its own cost: the kernel is still clearing up after the first.
		for _, side := range []int{round % 2, 1 - round%2} {
			elapsed, err := trials[side]()
			if err != nil {
				return result{}, err
			}
			if round > 0 {
				times[side] = append(times[side], elapsed)
			}
		}
		if round == 0 {
			deadline = time.Now().Add(budget)
		}
	}
	return result{c, len(times[0]), median(times[0]), median(times[1])}, nil
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func printTable(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tMEDIAN\tAGAINST\tMEDIAN\tROUNDS\tRATIO\tTARGET")
	for _, r := range results {
		ratio := float64(r.subjectTime) / float64(r.peerTime)
		target := "none"
		switch {
		case ratio <= r.target:
			target = fmt.Sprintf("%.2f met", r.target)
		case r.target > 0:
			target = fmt.Sprintf("%.2f MISSED", r.target)
		}
		fmt.Fprintf(table, "%s\t%.2f ms\t%s\t%.2f ms\t%d\t%.3f\t%s\n", r.what, r.subjectTime.Seconds()*1e3,
			r.against, r.peerTime.Seconds()*1e3, r.rounds, ratio, target)
	}
	return table.Flush()
}
