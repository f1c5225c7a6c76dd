package procstat

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	line := "7 (a) R 9 9 (\nb) T 1 2 3" + strings.Repeat(" 0", 13) + " 4 0 5000000000" + strings.Repeat(" 0", 29) + " 21\n"
	want := Stat{State: 'T', Parent: 1, Group: 2, Session: 3, Threads: 4, Started: 5000000000, ExitCode: 21}
	if got, ok := parse([]byte(line)); !ok || got != want {
		t.Errorf("got %+v, %v; want %+v", got, ok, want)
	}
	for _, short := range []string{"", "7 (a) S 1 2 3"} {
		if _, ok := parse([]byte(short)); ok {
			t.Errorf("%q was accepted", short)
		}
	}
}
