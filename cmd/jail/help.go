package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

const introduction = `jail runs a command so that it can do its work and nothing else.

  jail --rw . -- npm test                  may change this folder; no home, keys or network
  jail --rw . --ro ../lib -- make          may also read another folder
  jail --rw . --net host -- npm install    may also use the network
`

func runHelp(_ context.Context, in *invocation) (int, error) {
	if len(in.operands) > 0 {
		v, err := findVerb(in.operands[0])
		if err != nil {
			return 0, &usageError{err.Error(), "jail help lists the verbs"}
		}
		return 0, printVerbHelp(v)
	}
	var b strings.Builder
	b.WriteString(introduction + "\n")
	for _, v := range verbs() {
		fmt.Fprintf(&b, "  %-10s %s\n", v.name, v.summary)
	}
	b.WriteString("\n`jail help run` lists the flags.\n")
	return 0, printText(b.String())
}

func printVerbHelp(v verb) error {
	var b strings.Builder
	fmt.Fprintf(&b, "usage: %s\n\n%s%s.\n", v.usage(), strings.ToUpper(v.summary[:1]), v.summary[1:])
	var heading group
	for _, f := range v.accepted() {
		if f.group != heading {
			heading = f.group
			fmt.Fprintf(&b, "\n%s:\n", heading)
		}
		fmt.Fprintf(&b, "  %-28s %s\n", "--"+f.name+" "+f.value, f.help)
	}
	return printText(b.String())
}

func (v verb) usage() string {
	words := []string{"jail"}
	if v.name != "run" {
		words = append(words, v.name)
	}
	if words = append(words, v.operands...); len(v.accepted()) > 0 {
		words = append(words, "[flags]")
	}
	if v.command {
		words = append(words, "-- COMMAND [ARG...]")
	}
	return strings.Join(words, " ")
}

// version is set by the linker in a release.
var version string

func runVersion(context.Context, *invocation) (int, error) {
	name := version
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	return 0, printText(fmt.Sprintf("jail %s %s/%s\n", name, runtime.GOOS, runtime.GOARCH))
}
