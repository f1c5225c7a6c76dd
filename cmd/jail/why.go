package main

import (
	"context"
	"os"

	"github.com/jail/jail/internal/printable"
)

func runWhy(_ context.Context, in *invocation) (int, error) {
	answer, err := in.policy.Why(in.operands[0])
	if err != nil {
		return 0, err
	}
	status, verdict := 1, red.paint("not allowed")
	if answer.Allowed {
		status, verdict = 0, green.paint("allowed")
	}
	if in.json {
		return status, writeJSON(os.Stdout, answer)
	}
	if answer.Access != "" {
		verdict += " (" + string(answer.Access) + ")"
	}
	text := printable.Line(answer.Subject) + ": " + verdict + "\nwhy:  " + printable.Line(answer.Reason) + "\n"
	if answer.Hint != "" {
		text += "hint: " + printable.Line(answer.Hint) + "\n"
	}
	return status, printText(text)
}
