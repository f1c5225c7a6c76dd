package main

import (
	"strconv"

	"github.com/jail/jail/sandbox"
)

// denialsShown keeps the list that ends a run short.
const denialsShown = 12

// printExplanation prints a notice of --explain, which was asked for and so is
// not for --quiet to leave out. It reports whether the notice was one.
func (in *invocation) printExplanation(n sandbox.Notice) bool {
	switch n.Kind {
	case sandbox.NoticeDenied:
		if in.denials++; in.denials <= denialsShown {
			say(n.Message, n.Hint)
		}
	case sandbox.NoticeExplained:
		if in.denials > denialsShown {
			n.Message += "; the first " + strconv.Itoa(denialsShown) + " are above, and jail learn or --report has all"
		}
		say(n.Message, n.Hint)
	default:
		return false
	}
	return true
}
