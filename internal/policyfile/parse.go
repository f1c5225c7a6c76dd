package policyfile

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/jail/jail/internal/spelling"
)

// A Setting is one value of one key.
type Setting struct {
	Key   Key
	Value string
	// Origin is the file and the line, as FILE:LINE.
	Origin string
}

// An Error is a fault in a policy file.
type Error struct {
	Origin, Problem, Hint string
}

func (e *Error) Error() string { return e.Origin + ": " + e.Problem }

// A reader goes through one file. It uses the TOML library's syntax tree, which
// unlike its decoder knows the line of every value.
type reader struct {
	name   string
	parser unstable.Parser
	seen   map[string]bool
	// The line at an offset, from which the next is counted on.
	offset, line int
}

// parse returns the settings of one file, as they are spelled.
func parse(name string, text []byte) (settings []Setting, err error) {
	r := &reader{name: name, seen: map[string]bool{}, line: 1}
	r.parser.Reset(text)
	var first error
	for r.parser.NextExpression() {
		more, err := r.expression(r.parser.Expression())
		// What looks like a fault may be a newer version's syntax, so that is told first.
		if len(more) == 1 && more[0].Key.Name == "version" {
			if err := checkVersion(more[0]); err != nil {
				return nil, err
			}
			continue
		}
		if settings = append(settings, more...); first == nil {
			first = err
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](r.parser.Error()); ok && first == nil {
		// The highlight is a slice of the text, so its capacity gives its place.
		at := min(max(cap(text)-cap(syntax.Highlight), 0), len(text))
		return nil, &Error{r.origin(at), "not valid TOML: " + syntax.Message, syntaxHint(text[at:])}
	}
	return settings, first
}

// syntaxHint knows what comes along when a policy is copied from a page.
func syntaxHint(fault []byte) string {
	switch {
	case bytes.HasPrefix(fault, []byte("\u00a0")):
		return "that is a no-break space; type a plain one"
	case bytes.HasPrefix(fault, []byte("```")):
		return "remove the lines of Markdown's ```"
	}
	return `each line is KEY = VALUE, and text goes in plain double quotes, as in rw = ["."]`
}

func (r *reader) origin(offset int) string {
	if offset < r.offset {
		r.offset, r.line = 0, 1
	}
	r.line += bytes.Count(r.parser.Data()[r.offset:offset], []byte("\n"))
	r.offset = offset
	return r.name + ":" + strconv.Itoa(r.line)
}

func (r *reader) expression(node *unstable.Node) ([]Setting, error) {
	var parts []string
	var origin string
	for it := node.Key(); it.Next(); {
		parts, origin = append(parts, string(it.Node().Data)), r.origin(int(it.Node().Raw.Offset))
	}
	name := strings.Join(parts, ".")
	i := slices.IndexFunc(Keys[:], func(k Key) bool { return k.Name == name })
	switch {
	case node.Kind != unstable.KeyValue:
		return nil, &Error{origin, "a policy has no tables, such as [" + name + "]", `every key is at the top, as in env = ["NAME=VALUE"]`}
	case i < 0:
		return nil, unknownKey(origin, name)
	case r.seen[name]:
		return nil, &Error{origin, name + " is set twice", "put all its values in one place"}
	}
	r.seen[name] = true
	key, values := Keys[i], []*unstable.Node{node.Value()}
	if key.List && node.Value().Kind == unstable.Array {
		values = nil
		for it := node.Value().Children(); it.Next(); {
			values = append(values, it.Node())
		}
	}
	var settings []Setting
	for _, value := range values {
		if value.Raw.Length > 0 {
			origin = r.origin(int(value.Raw.Offset))
		}
		text, ok := key.text(value)
		if !ok {
			return nil, &Error{origin, name + " takes " + key.wants() + ", not " + describe(value), "for example, " + name + " = " + key.example()}
		}
		settings = append(settings, Setting{key, text, origin})
	}
	return settings, nil
}

func (k Key) text(value *unstable.Node) (string, bool) {
	switch value.Kind {
	case unstable.String:
		return string(value.Data), k.Type != Boolean && len(value.Data) > 0
	case unstable.Integer, unstable.Float:
		return strings.ReplaceAll(strings.TrimPrefix(string(value.Data), "+"), "_", ""), k.Type == Number
	case unstable.Bool:
		return string(value.Data), k.Type == Boolean
	default:
		return "", false
	}
}

func (k Key) wants() string {
	switch {
	case k.Type == Boolean:
		return "true or false"
	case k.Type == Number && k.List:
		return "a list of numbers or strings"
	case k.Type == Number:
		return "a number or a string"
	case k.List:
		return "a list of strings"
	}
	return "a string"
}

func (k Key) example() string {
	switch {
	case k.Type == Boolean:
		return "true"
	case k.List:
		return `["..."]`
	}
	return `"..."`
}

func describe(value *unstable.Node) string {
	switch value.Kind {
	case unstable.String:
		if len(value.Data) == 0 {
			return "an empty string"
		}
		return "a string"
	case unstable.Integer, unstable.Float:
		return "a number"
	case unstable.Bool:
		return string(value.Data)
	case unstable.Array:
		return "a list"
	case unstable.InlineTable:
		return "a table"
	default:
		return "a date"
	}
}

func unknownKey(origin, name string) error {
	var names []string
	for _, k := range Keys {
		names = append(names, k.Name)
	}
	hint := "the keys are the names of the flags in jail help run"
	switch nearest, ok := spelling.Nearest(strings.TrimLeft(name, "-"), names); {
	case name == "policy" || name == "profile":
		hint = "did you mean extends?"
	case name == "report" || name == "quiet":
		hint = "--" + name + " is about one run, so it is only a flag"
	case ok:
		hint = "did you mean " + nearest + "?"
	}
	return &Error{origin, "unknown key " + strconv.Quote(name), hint}
}

func checkVersion(s Setting) error {
	switch version, err := strconv.Atoi(s.Value); {
	case err != nil || version < 1:
		return &Error{s.Origin, "version " + s.Value + " is not a whole number from 1 up", "use version = 1"}
	case version > Version:
		return &Error{s.Origin, "version " + s.Value + " is newer than this jail, which reads up to " + strconv.Itoa(Version), "upgrade jail"}
	}
	return nil
}
