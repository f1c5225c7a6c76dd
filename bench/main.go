//go:build linux

// Bench measures jail beside a peer, and prints the ratios of their medians.
//
//	make bench
//	make bench BENCH='-run start -time 30s'
//
// The two sides of a comparison take turns, so that a machine's changing load
// and clock speed fall on both. Started by root, it measures as "nobody".
//
// Each measure is one file, which adds itself to [measures].
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A measure prepares an empty world and returns what to compare in it.
type measure func(*world) ([]comparison, error)

// measures holds every measure by the name that -run matches.
var measures = map[string]measure{}

// roles are what a measure can run this program as; see [world.role].
var roles = map[string]func(args []string) error{}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		return roles[os.Args[1]](os.Args[2:])
	}
	names := slices.Sorted(maps.Keys(measures))
	jail := flag.String("jail", "bin/jail", "the jail `program` to measure")
	pattern := flag.String("run", "", "run the measures that match this `regexp`: "+strings.Join(names, ", "))
	budget := flag.Duration("time", 10*time.Second, "how long to repeat each comparison")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	}
	selected, err := regexp.Compile(*pattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !selected.MatchString(name) })
	if len(names) == 0 {
		return fmt.Errorf("-run %s matches no measure; see -help", *pattern)
	}
	if os.Getuid() == 0 {
		return rerunAsNobody(*jail)
	}

	var results []result
	var errs []error
	for _, name := range names {
		fmt.Fprintln(os.Stderr, "measuring", name)
		taken, err := take(name, *jail, *budget)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		results = append(results, taken...)
	}
	return errors.Join(append(errs, printTable(os.Stdout, results))...)
}

// take runs one measure in a world of its own.
func take(name, jail string, budget time.Duration) (results []result, err error) {
	w, err := newWorld(jail)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	comparisons, err := measures[name](w)
	if err != nil {
		return nil, err
	}
	for _, c := range comparisons {
		r, err := c.run(budget)
		if err != nil {
			return results, fmt.Errorf("%s: %w", c.what, err)
		}
		results = append(results, r)
	}
	return results, nil
}
