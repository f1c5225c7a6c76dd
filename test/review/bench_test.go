//go:build linux

package review_test

import (
	"fmt"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// BenchmarkStart sets a draft's launch beside a plain one, for two sizes of tree.
func BenchmarkStart(b *testing.B) {
	for _, files := range []int{100, 20_000} {
		w := jailtest.New(b)
		for i := range files {
			w.Write(fmt.Sprintf("modules/%d/%d", i/100, i), "")
		}
		w.Run("sync", "-f", ".").OK(b)
		for _, flags := range [][]string{{"--rw", "."}, draftFlags()} {
			b.Run(fmt.Sprintf("files=%d/draft=%t", files, len(flags) > 2), func(b *testing.B) {
				for b.Loop() {
					w.Jail(append(flags, "--", "true")...).OK(b)
				}
			})
		}
	}
}
