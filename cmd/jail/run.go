package main

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/sandbox"
)

func runCommand(ctx context.Context, in *invocation) (int, error) {
	if err := in.checkReportApart(); err != nil {
		return 0, err
	}
	report, err := newReport(in.report, in.policy.ReadWrite)
	if err != nil {
		return 0, err
	}
	in.policy.Notify = func(n sandbox.Notice) {
		report.note(n)
		in.printNotice(n)
	}
	cmd := in.policy.Command(ctx, in.command[0], in.command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.ExtraFiles = substitutedPipes(in.command)
	cmd.Foreground = true

	err = withoutExit(cmd.Run())
	if err = errors.Join(err, report.write(cmd.Result, err)); err != nil {
		return 0, err
	}
	if cmd.Result.Code > 0 && cmd.Result.Limit == "" && !in.quiet && isTerminal(os.Stderr) {
		say("", whatWasWithheld(in.policy))
	}
	mimicSignal(cmd.Result.Signal)
	return cmd.Result.Status(), nil
}

// withoutExit leaves the errors that are jail's own, and not the command's.
func withoutExit(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var rest []error
		for _, part := range joined.Unwrap() {
			rest = append(rest, withoutExit(part))
		}
		return errors.Join(rest...)
	}
	if _, ok := errors.AsType[*sandbox.ExitError](err); ok {
		return nil
	}
	return err
}

func (in *invocation) printNotice(n sandbox.Notice) {
	if in.printExplanation(n) {
		return
	}
	vital := []sandbox.NoticeKind{sandbox.NoticeWeaker, sandbox.NoticeAppeared, sandbox.NoticeSetAside, sandbox.NoticeLimit, sandbox.NoticeNotCarried}
	if !in.quiet || slices.Contains(vital, n.Kind) {
		say(n.Message, n.Hint)
	}
}

// whatWasWithheld names the likeliest reasons for honest work to fail.
func whatWasWithheld(policy sandbox.Policy) string {
	resolved, err := policy.Resolve()
	if err != nil {
		return ""
	}
	var withheld, remedies []string
	for _, rule := range resolved.Rules {
		if name := path.Base(rule.Path); rule.Access == sandbox.AccessHidden && !rule.Explicit && strings.HasPrefix(name, ".env") {
			withheld, remedies = append(withheld, name), append(remedies, "--ro "+printable.Shell(shorten(rule.Path)))
			break
		}
	}
	if resolved.Network == sandbox.NetworkNone && len(policy.AllowNet)+len(policy.Secrets) == 0 {
		withheld, remedies = append(withheld, "the network"), append(remedies, "--allow-net HOST (or --net host)")
	}
	if len(policy.ReadWrite)+len(policy.ReadOnly) == 0 {
		withheld, remedies = append(withheld, "this folder"), append(remedies, "--rw .")
	}
	if len(withheld) == 0 {
		return ""
	}
	return "this ran in jail without " + strings.Join(withheld, " or ") + "; if that is why it failed, add " + strings.Join(remedies, " or ")
}

// shorten spells a path from the current directory, if it lies beneath that.
func shorten(name string) string {
	if cwd, err := os.Getwd(); err == nil {
		return strings.TrimPrefix(name, cwd+"/")
	}
	return name
}
