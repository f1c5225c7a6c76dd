//go:build linux

package main

import (
	"fmt"
	"os"
)

func init() { measures["rules"] = measureRules }

// measureRules makes folders in the project read-only, each by its own rule.
func measureRules(w *world) ([]comparison, error) {
	var flags []string
	for i := range 10_000 {
		name := fmt.Sprintf("group%d/folder%d", i/100, i)
		if err := os.MkdirAll(w.project+"/"+name, 0o755); err != nil {
			return nil, err
		}
		flags = append(flags, "--ro="+name)
	}
	thousand, err := w.compareStarts(flags[:1000]...)
	thousand.what, thousand.target = "start with 1,000 read-only rules", 0.05
	thousand.rounds = 3 // bubblewrap takes seconds
	return []comparison{thousand, {
		what: "start with 10,000 read-only rules", subject: w.start(flags...),
		against: "1,000 rules", peer: thousand.subject,
		target: 10,
	}}, err
}
