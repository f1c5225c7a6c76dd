//go:build linux

// Bench measures jail beside a peer, and prints the ratios of their times.
//
//	make bench
//	make bench BENCH='-run start -time 30s'
//	make bench BENCH=-peers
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

// gauges are like measures, but find sizes instead of times.
var gauges = map[string]func(*world) ([]row, error){}

// installers fetch what the measure of the same name needs into a scratch
// folder. They run as the caller, whose settings say where packages come from.
var installers = map[string]func(tools string) error{}

// roles are what a measure can run this program as; see [world.role].
var roles = map[string]func(args []string) error{}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		return roles[os.Args[1]](os.Args[2:])
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(measures)), maps.Keys(gauges))
	slices.Sort(names)
	jail := flag.String("jail", "bin/jail", "the jail `program` to measure")
	pattern := flag.String("run", "", "run the measures that match this `regexp`: "+strings.Join(names, ", "))
	budget := flag.Duration("time", 3*time.Second, "how long to repeat each comparison")
	peers := flag.Bool("peers", false, "also install sandbox-runtime and Codex from npm, and measure them")
	tools := flag.String("tools", "", "internal: the `folder` that root has installed into, for the run as nobody")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	}
	selected, err := regexp.Compile(*pattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return !selected.MatchString(name) || name == "peers" && !*peers
	})
	if len(names) == 0 {
		return fmt.Errorf("-run %s matches no measure; see -help", *pattern)
	}
	if *tools == "" || os.Getuid() == 0 {
		if *tools, err = scratchFolder(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(*tools)) }()
		if err := install(names, *tools); err != nil {
			return err
		}
	}
	if os.Getuid() == 0 {
		return rerunAsNobody(*jail, *tools)
	}

	machine, err := describeMachine()
	if err != nil {
		return err
	}
	var rows []row
	var errs []error
	for _, name := range names {
		fmt.Fprintln(os.Stderr, "measuring", name)
		taken, err := take(name, *jail, *tools, *budget)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		rows = append(rows, taken...)
	}
	fmt.Printf("%s\n\n", machine)
	return errors.Join(append(errs, printTable(os.Stdout, rows))...)
}

// install runs the installers of these measures.
func install(names []string, tools string) error {
	for _, name := range names {
		if installer := installers[name]; installer != nil {
			if err := installer(tools); err != nil {
				return fmt.Errorf("installing for %s: %w", name, err)
			}
		}
	}
	return nil
}

// take runs one measure or gauge in a world of its own.
func take(name, jail, tools string, budget time.Duration) (rows []row, err error) {
	w, err := newWorld(jail, tools)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	if gauge := gauges[name]; gauge != nil {
		return gauge(w)
	}
	comparisons, err := measures[name](w)
	if err != nil {
		return nil, err
	}
	for _, c := range comparisons {
		r, err := c.run(budget)
		if err != nil {
			return rows, fmt.Errorf("%s: %w", c.what, err)
		}
		rows = append(rows, r.row())
	}
	return rows, nil
}
