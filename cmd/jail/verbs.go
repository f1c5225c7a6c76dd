package main

import (
	"context"
	"slices"
)

// A verb is one of jail's subcommands.
type verb struct {
	name string
	// operands name the words that follow it. One in brackets is optional.
	operands []string
	summary  string
	// policy says that it takes [policyFlags], and flags are its others.
	policy bool
	flags  []flag
	// command says that it takes "-- COMMAND".
	command bool
	run     func(context.Context, *invocation) (status int, err error)
}

// verbs, with their flags, is the one description of the command line.
func verbs() []verb {
	return slices.Concat([]verb{
		{
			name: "run", summary: "run one command", run: runCommand,
			policy: true, command: true, flags: []flag{reportFlag, quietFlag},
		},
		{
			name: "probe", summary: "check that this host can enforce the policy, or say why not", run: runProbe,
			policy: true, flags: []flag{jsonFlag},
		},
		policyVerb(),
	}, explainVerbs(), []verb{trustVerb()}, warmVerbs(), reviewVerbs(), auditVerbs(), []verb{
		{name: "version", summary: "print jail's version", run: runVersion},
		{name: "help", operands: []string{"[VERB]"}, summary: "explain a verb and its flags", run: runHelp},
	})
}

func findVerb(name string) (verb, error) {
	var names []string
	for _, v := range verbs() {
		if v.name == name {
			return v, nil
		}
		names = append(names, v.name)
	}
	return verb{}, unknownVerb(name, names)
}
