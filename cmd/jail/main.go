// Jail runs a command so that it can do its work and nothing else.
//
//	jail --rw ./worktree -- npm test
//
// It is a thin client of package sandbox. Run `jail help` for the rest.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/jail/jail/sandbox"
)

// The statuses that are jail's own, as env(1) and timeout(1) have them.
const (
	statusRefused       = 125
	statusNotExecutable = 126
	statusNotFound      = 127
)

func main() {
	status, err := dispatch(context.Background(), os.Args[1:])
	if err != nil {
		printError(err)
		status = statusOf(err)
	}
	os.Exit(status)
}

func dispatch(ctx context.Context, args []string) (int, error) {
	verb, in, err := parse(args)
	if err != nil {
		return 0, err
	}
	if in.help {
		return 0, printVerbHelp(verb)
	}
	if verb.policy {
		if err := in.assemblePolicy(); err != nil {
			return 0, err
		}
	}
	return verb.run(ctx, in)
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, sandbox.ErrNotFound):
		return statusNotFound
	case errors.Is(err, sandbox.ErrNotExecutable):
		return statusNotExecutable
	}
	return statusRefused
}
