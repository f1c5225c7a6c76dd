package main

import (
	"slices"
	"strings"
	"testing"
)

// offered completes the end of a line, and returns the source and the words.
func offered(line string) []string {
	words := strings.Split(line, " ")
	last := len(words) - 1
	c := complete(words[:last], words[last])
	got := []string{string(c.source)}
	for _, each := range c.candidates {
		if strings.HasPrefix(each.word, words[last]) {
			got = append(got, each.word)
		}
	}
	return got
}

func TestComplete(t *testing.T) {
	for line, want := range map[string]string{
		"pro":                  "list probe",
		"_":                    "list",
		"bogus ":               "list",
		"--r --rw ":            "files",
		"--rw=":                "files",
		"--bogus=":             "list",
		"--quiet=":             "list",
		"--rw probe --tim":     "list --timeout",
		"--rw --net --qui":     "list --quiet",
		"--net ":               "list none host",
		"--net=h":              "list --net=host",
		"--timeout ":           "list",
		"--quiet --chdir ":     "folders",
		"--runtime ":           "programs",
		"--rw . -- ":           "command",
		"exec a -- git -- --r": "command",
		"exec a --r":           "list --report",
		"completion ":          "list bash fish zsh",
		"completion zsh ":      "list --help",
		"help dis":             "list discard",
		"log --json ":          "files",
		"log -- -":             "files",
		"log -- a ":            "list",
	} {
		if got := strings.Join(offered(line), " "); got != want {
			t.Errorf("jail %s<Tab> offers %q, want %q", line, got, want)
		}
	}
}

func TestEveryVerbAndFlagIsOffered(t *testing.T) {
	for _, v := range verbs() {
		if !slices.Contains(offered("")[1:], v.name) {
			t.Errorf("%s is not offered", v.name)
		}
		for _, f := range v.accepted() {
			if !slices.Contains(offered(v.name+" -"), "--"+f.name) {
				t.Errorf("%s --%s is not offered", v.name, f.name)
			}
		}
	}
}

func TestOnlyPlainWordsReachAShell(t *testing.T) {
	for _, word := range []string{"", "$(id)", "`id`", "a b", "a\nb", "a;b", "*", "~", "=ls", "a:b", "'", "\x1b[2J", "\xff"} {
		if needsNoQuotes(word) {
			t.Errorf("%q would be inserted", word)
		}
	}
}
