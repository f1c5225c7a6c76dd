// Package ignore matches names against gitignore(5) patterns, so that git need
// not be run on a folder that a command has written.
package ignore

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Rules are patterns, the weakest first.
type Rules []rule

type rule struct {
	dir, glob                  string
	negated, folders, anchored bool
}

// With returns the rules and, after them, those of a file in the folder dir.
func (rules Rules) With(dir, text string) Rules {
	rules = slices.Clip(rules)
	for line := range strings.SplitSeq(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimSuffix(line, "\r")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		r := rule{dir: strings.TrimPrefix(dir+"/", "./")}
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.folders = strings.CutSuffix(line, "/")
		r.anchored = strings.Contains(line, "/")
		if strings.HasSuffix(line, "/**") {
			line += "/*" // for git, that is not the folder itself
		}
		r.glob = withoutAlternatives(strings.TrimPrefix(line, "/"))
		rules = append(rules, r)
	}
	return rules
}

// withoutAlternatives escapes braces, which mean nothing to git.
func withoutAlternatives(glob string) string {
	var b strings.Builder
	escaped := false
	for _, c := range []byte(glob) {
		if !escaped && (c == '{' || c == '}') {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
		escaped = !escaped && c == '\\'
	}
	return b.String()
}

// Match reports whether a name is ignored, given that its folder is not.
func (rules Rules) Match(name string, isFolder bool) bool {
	for _, r := range slices.Backward(rules) {
		subject, beneath := strings.CutPrefix(name, r.dir)
		if !r.anchored {
			subject = path.Base(name)
		}
		if !beneath || r.folders && !isFolder {
			continue
		}
		if ok, _ := doublestar.Match(r.glob, subject); ok { // a malformed pattern matches nothing
			return !r.negated
		}
	}
	return false
}
