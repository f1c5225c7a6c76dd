package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/sandbox"
)

func reviewVerbs() []verb {
	var stat, force, all bool
	option := func(name, help string, on *bool) flag {
		return flag{name: name, group: groupReview, help: help, set: func(*invocation, string) { *on = true }}
	}
	name := []string{"NAME"}
	return []verb{
		{name: "list", summary: "list the worktrees, drafts and open jails", flags: []flag{jsonFlag}, run: runList},
		{
			name: "diff", operands: name, summary: "show the changes in a worktree or draft",
			flags: []flag{option("stat", "show one line for each file", &stat)},
			run:   func(ctx context.Context, in *invocation) (int, error) { return 0, runDiff(ctx, in, stat) },
		},
		{
			name: "apply", operands: name, summary: "make those changes in your folder, and remove the work",
			flags: []flag{option("force", "overwrite the files that you have changed meanwhile", &force)},
			run:   func(ctx context.Context, in *invocation) (int, error) { return runApply(ctx, in, force) },
		},
		{name: "discard", operands: name, summary: "remove a worktree or draft, with its changes", run: runDiscard},
		{
			name: "prune", summary: "remove work that has nothing to apply",
			flags: []flag{option("all", "remove work that has not been applied too", &all)},
			run:   func(ctx context.Context, in *invocation) (int, error) { return 0, runPrune(ctx, in, all) },
		},
	}
}

func runApply(ctx context.Context, in *invocation, force bool) (int, error) {
	work := sandbox.Work{Name: in.operands[0]}
	notices, err := work.Apply(ctx, sandbox.ApplyOptions{Force: force})
	for _, n := range notices {
		in.printNotice(n)
	}
	conflict, ok := errors.AsType[*sandbox.ConflictError](err)
	if !ok {
		return 0, err
	}
	say(conflict.Error()+":", "")
	var b strings.Builder
	for _, name := range conflict.Paths {
		b.WriteString("  " + printable.Line(name) + "\n")
	}
	_, _ = os.Stderr.WriteString(b.String()) // there is nowhere left to complain
	say("", "nothing was changed, and the work is kept; undo or stash your changes and try again, or overwrite them with jail apply "+work.Name+" --force")
	return statusRefused, nil
}

func runDiscard(ctx context.Context, in *invocation) (int, error) {
	work := sandbox.Work{Name: in.operands[0]}
	notices, err := work.Discard(ctx)
	for _, n := range notices {
		in.printNotice(n)
	}
	return 0, err
}

// recoverRuns finishes what killed runs left undone, and says what it found.
func (in *invocation) recoverRuns(ctx context.Context) error {
	notices, err := sandbox.Recover(ctx)
	for _, n := range notices {
		in.printNotice(n)
	}
	return err
}

func runPrune(ctx context.Context, in *invocation, all bool) error {
	if err := in.recoverRuns(ctx); err != nil {
		return err
	}
	removed, err := sandbox.PruneWork(ctx, sandbox.PruneOptions{All: all})
	for _, name := range removed {
		err = errors.Join(err, printText("removed "+name+"\n"))
	}
	return err
}
