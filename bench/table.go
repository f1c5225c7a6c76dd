//go:build linux

package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

// A row is a line of the table, as it is printed.
type row struct {
	what, value, against, peerValue string
	rounds                          int
	// figure is what the target bounds from above: a ratio, a difference or a size.
	figure, target string
}

func (r result) row() row {
	figure, target := fmt.Sprintf("%.3f ±%.3f", r.ratio, r.doubt), "none"
	switch added := r.subjectTime - r.peerTime; {
	case r.margin > 0:
		figure = fmt.Sprintf("%+.2f ms", milliseconds(added))
		target = mark(fmt.Sprintf("%+.2f ms", milliseconds(r.margin)), added <= r.margin)
	case r.target > 0:
		target = mark(fmt.Sprintf("%.2f", r.target), r.ratio <= r.target)
	}
	return row{r.what, r.show(r.subjectTime), r.against, r.show(r.peerTime), r.roundsRun, figure, target}
}

func (c comparison) show(d time.Duration) string {
	if c.launches > 0 {
		return fmt.Sprintf("%.0f/s", float64(c.launches)/d.Seconds())
	}
	return fmt.Sprintf("%.2f ms", milliseconds(d))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func sizeRow(what string, bytes, target int) row {
	show := func(n int) string { return fmt.Sprintf("%.2f MB", float64(n)/1e6) }
	return row{what: what, value: show(bytes), rounds: 1, figure: show(bytes), target: mark(show(target), bytes <= target)}
}

func mark(target string, met bool) string {
	if met {
		return target + " met"
	}
	return target + " MISSED"
}

func printTable(out io.Writer, rows []row) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tMEDIAN\tAGAINST\tMEDIAN\tROUNDS\tFIGURE\tAT MOST")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\t%s\n", r.what, r.value, r.against, r.peerValue, r.rounds, r.figure, r.target)
	}
	return table.Flush()
}
