//go:build linux

package gitrepo

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// orBeneath makes a pattern that ends in a slash match all that lies beneath.
func orBeneath(pattern string) string {
	if strings.HasSuffix(pattern, "/") {
		return pattern + "**"
	}
	return pattern
}

// match is git's wildmatch, in which braces are ordinary characters and a final
// "/**" does not match the folder itself.
func match(pattern, name string) bool {
	pattern = strings.ReplaceAll(strings.ReplaceAll(pattern, "{", `\{`), "}", `\}`)
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/?*"
	}
	matched, err := doublestar.Match(pattern, name)
	return matched && err == nil
}

// escapeGlob returns the pattern that matches only path. A pattern cannot hold
// a line break, so that matches any one character.
func escapeGlob(path string) string {
	var pattern []byte
	for _, b := range []byte(path) {
		switch b {
		case '\n', '\r':
			b = '?'
		case '*', '?', '[', '\\', ' ':
			pattern = append(pattern, '\\')
		}
		pattern = append(pattern, b)
	}
	return string(pattern)
}
