//go:build linux

package probe

import (
	"slices"
	"strconv"
	"strings"
)

// fix puts a remedy together from lines, and from those made by [paste].
func fix(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// paste sets text apart as something to be copied.
func paste(text string) string {
	return "  " + strings.ReplaceAll(text, "\n", "\n  ")
}

// without is the last line of most fixes.
func without(layer string) string {
	return "or run with less protection: --without " + layer
}

// printable keeps text that came from the host on one line, and free of
// terminal controls.
func printable(text string) string {
	if quoted := strconv.Quote(text); quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}
