package main

import (
	"bufio"
	"context"
	"os"
	"strings"

	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/sandbox"
)

func trustVerb() verb {
	var revoke bool
	return verb{
		name: "trust", summary: "show what the jail.toml found here grants, and approve it",
		flags: []flag{{"revoke", "", groupPolicy, "take the approval back", func(*invocation, string) { revoke = true }}},
		run:   func(context.Context, *invocation) (int, error) { return runTrust(revoke) },
	}
}

func runTrust(revoke bool) (int, error) {
	project, err := sandbox.FindProject(".")
	switch {
	case err != nil:
		return 0, err
	case project == nil:
		return 0, &usageError{"there is no jail.toml here, or at the top of this repository", `write one, starting with rw = ["."]`}
	case revoke:
		return 0, project.Distrust()
	}
	text := printable.Line(project.Path) + " grants:\n"
	for _, grant := range project.Grants {
		text += "  " + printable.Line(grant) + "\n"
	}
	if len(project.Grants) == 0 {
		text += "  nothing\n"
	}
	if err := printText(text); err != nil {
		return 0, err
	}
	if isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		if err := printText("Approve? [y/N] "); err != nil {
			return 0, err
		}
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			return 1, printText("Not approved.\n")
		}
	}
	if err := project.Trust(); err != nil {
		return 0, &sandbox.SetupError{What: "cannot record the approval", Err: err}
	}
	return 0, printText("Approved, until it changes.\n")
}
