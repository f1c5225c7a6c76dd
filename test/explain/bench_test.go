//go:build linux

package explain_test

import (
	"slices"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
)

// BenchmarkExplain reports how many times as long a run takes with --explain.
func BenchmarkExplain(b *testing.B) {
	for _, job := range []struct{ name, script string }{
		{"start", "true"},
		{"compile", "echo '#include <stdlib.h>\nint main(void) {}' >a.c && gcc -O2 a.c"},
		{"stat", "find /usr/include -size +1G"},
	} {
		b.Run(job.name, func(b *testing.B) {
			jailtest.Need(b, "gcc")
			w := jailtest.New(b)
			jailtest.Binary(b)
			timed := func(flags ...string) float64 {
				began := time.Now()
				w.Jail(slices.Concat(flags, []string{"--rw", ".", "--", "sh", "-c", job.script})...).OK(b)
				return time.Since(began).Seconds()
			}
			var ratios []float64
			for b.Loop() {
				ratios = append(ratios, timed("--explain")/timed())
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "x-plain")
		})
	}
}
