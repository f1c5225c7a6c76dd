//go:build linux

package cli_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/jail/jail/internal/jailtest"
)

func (s *script) run(status int, program string, args []string) jailtest.Result {
	cmd := s.world.Command(append([]string{program}, args...)...)
	cmd.Dir = s.MkAbs(".")
	result := jailtest.Run(s.t, cmd)
	fmt.Fprint(s.Stdout(), result.Stdout)
	fmt.Fprint(s.Stderr(), result.Stderr)
	if result.Status != status {
		s.Fatalf("the status is %d, want %d", result.Status, status)
	}
	return result
}

func (s *script) host(argv []string) {
	if s.run(0, argv[0], argv[1:]).Stderr != "" {
		s.Fatalf("stderr is not empty")
	}
}

func (s *script) jail(args []string) { s.host(append([]string{s.Getenv("JAIL")}, args...)) }

func (s *script) status(args []string) {
	status, err := strconv.Atoi(args[0])
	s.Check(err)
	s.run(status, s.Getenv("JAIL"), args[1:])
}

var lineAndHint = regexp.MustCompile(`\Ajail: \PC+\nhint: \PC+\n\z`)

func (s *script) refused(args []string) {
	unchanged := jailtest.Freeze(s.t, s.world.Root)
	result := s.run(125, s.Getenv("JAIL"), args)
	if result.Stdout != "" || !lineAndHint.MatchString(result.Stderr) {
		s.Fatalf("want nothing but one printable line and a hint, on stderr")
	}
	if unchanged(); s.t.Failed() {
		s.Fatalf("a refused run changed files")
	}
}

func (s *script) export(variables []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		s.Setenv(name, value)
	}
	s.world.Env = append(s.world.Env, variables...)
}

// matchJSON takes [KEY=VALUE] in a path for the first object of a list that has
// it. What is missing reads as null.
func matchJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 3 {
		ts.Fatalf("usage: json FILE PATH REGEXP")
	}
	var value json.RawMessage
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for _, step := range pathStep.FindAllString(args[1], -1) {
		value = descend(value, strings.Trim(step, "[]"))
	}
	compact, err := json.Marshal(value)
	ts.Check(err)
	matched, err := regexp.Match(`\A(?:`+args[2]+`)\z`, compact)
	ts.Check(err)
	if matched == negated {
		ts.Fatalf("%s is %s", args[1], compact)
	}
}

var pathStep = regexp.MustCompile(`\[[^]]*\]|[^.[]+`)

func descend(value json.RawMessage, step string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) == nil {
		return object[step]
	}
	var list []json.RawMessage
	if json.Unmarshal(value, &list) != nil {
		return nil
	}
	key, want, keyed := strings.Cut(step, "=")
	for i, item := range list {
		var got string
		if step == strconv.Itoa(i) || keyed && json.Unmarshal(descend(item, key), &got) == nil && got == want {
			return item
		}
	}
	return nil
}
