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
	c := comparison{"slow", "fast", side("s", 3*time.Millisecond), side("p", 2*time.Millisecond), 1.25}
	r, err := c.run(0)
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.Repeat("spps", 5); order != want {
		t.Errorf("order = %s, want %s", order, want)
	}
	var table strings.Builder
	if err := printTable(&table, []result{r}); err != nil {
		t.Fatal(err)
	}
	_, row, _ := strings.Cut(table.String(), "\n")
	if got, want := strings.Join(strings.Fields(row), " "), "slow 3.00 ms fast 2.00 ms 9 1.500 1.25 MISSED"; got != want {
		t.Errorf("row = %q, want %q", got, want)
	}
}
