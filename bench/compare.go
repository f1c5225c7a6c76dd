//go:build linux

package main

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A trial does one side's work once, and returns the time that counts.
type trial func() (time.Duration, error)

// A comparison is a row of the table that sets two times side by side.
type comparison struct {
	what, against string
	subject, peer trial
	target        float64 // the highest acceptable ratio; 0 if there is none
	// margin, in place of a target, is the most that the subject may add.
	margin time.Duration
	// launches is how many a trial makes, where their rate is of interest.
	launches int
	// rounds is the fewest to run; 0 means usualRounds.
	rounds int
}

// A result holds the medians of a comparison.
type result struct {
	comparison
	roundsRun             int
	subjectTime, peerTime time.Duration
	// ratio is the median of the rounds' ratios, give or take doubt.
	ratio, doubt float64
}

const usualRounds = 9

// run repeats both trials for about the budget, after a round that warms them.
func (c comparison) run(budget time.Duration) (result, error) {
	trials := [2]trial{c.subject, c.peer}
	var times [2][]time.Duration
	var deadline time.Time
	for round := 0; round <= cmp.Or(c.rounds, usualRounds) || time.Now().Before(deadline); round++ {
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
	// The two times of a round share the machine's state, which drifts by more
	// than some targets allow. So it is the rounds that are compared.
	ratios := make([]float64, len(times[0]))
	for i := range ratios {
		ratios[i] = float64(times[0][i]) / float64(times[1][i])
	}
	return result{c, len(ratios), median(times[0]), median(times[1]), median(ratios), doubt(ratios)}, nil
}

func median[T time.Duration | float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// doubt returns half the width of an interval that holds the true median about
// 95 times in 100. Of n values, n/2 ± √n lie below that.
func doubt(values []float64) float64 {
	sorted, n := slices.Sorted(slices.Values(values)), float64(len(values))
	outside := int(max(0, n/2-math.Sqrt(n)))
	return (sorted[len(sorted)-1-outside] - sorted[outside]) / 2
}
