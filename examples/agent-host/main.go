// Agent-host runs tasks side by side on one git checkout, and applies the work
// that its user accepts. Run it in the checkout:
//
//	agent-host -check 'make test' docs='my-agent "update the docs"' lint='make fix'
//
// Each NAME=COMMAND gets a worktree of that name, and a jail that stays open for
// the command and then the check.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/jail/jail/sandbox"
)

type task struct {
	name, command string
	err           error // why its work is not offered
}

func main() {
	if err := run(); err != nil {
		show(os.Stderr, "agent-host: %v\n", err)
		os.Exit(1)
	}
}

func run() error {
	policy := sandbox.Policy{Timeout: 10 * time.Minute, MaxOutput: 1 << 20, ScratchSize: 1 << 30, MaxParallel: 4}
	for _, name := range []string{"timeout", "memory", "pids", "max-parallel", "allow-net"} {
		flag.Func(name, "as jail's --"+name, func(value string) error { return policy.Set(name, value) })
	}
	check := flag.String("check", "true", "the `command` that a task's work has to pass")
	flag.Parse()
	var tasks []*task
	for _, arg := range flag.Args() {
		name, command, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return fmt.Errorf("%q is not NAME=COMMAND", arg)
		}
		tasks = append(tasks, &task{name: name, command: command})
	}
	if len(tasks) == 0 {
		return errors.New("usage: agent-host [flags] NAME=COMMAND [NAME=COMMAND]")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var group sync.WaitGroup
	for _, t := range tasks {
		group.Go(func() { t.err = t.work(ctx, policy, *check) })
	}
	group.Wait()
	stop()

	var errs []error
	answers := bufio.NewScanner(os.Stdin)
	for _, t := range tasks {
		if t.err == nil {
			t.err = t.review(context.Background(), answers)
		}
		if t.err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", t.name, t.err))
		}
	}
	return errors.Join(errs...)
}

// work runs the task's command and the check, which share /tmp and any servers.
func (t *task) work(ctx context.Context, policy sandbox.Policy, check string) (err error) {
	policy.Worktree, policy.Notify = t.name, t.notify
	jail, err := policy.Open(ctx)
	if err != nil {
		return err
	}
	// Only once the jail is closed can nothing change the work behind the review.
	defer func() { err = errors.Join(err, jail.Close()) }()
	for _, script := range []string{t.command, check} {
		if out, err := jail.Command(ctx, "sh", "-c", script).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", script, err, out)
		}
	}
	return nil
}

// review shows the task's changes, and keeps them unless it gets an answer.
func (t *task) review(ctx context.Context, answers *bufio.Scanner) error {
	work := sandbox.Work{Name: t.name}
	changes, err := work.Diff(ctx)
	if err != nil {
		return err
	}
	for _, c := range changes {
		show(os.Stdout, "--- %s: %q %s %s\n%s", t.name, c.Path, c.Note, c.HostRun, c.Hunks)
	}
	show(os.Stdout, "Apply %s? [y]es, [n]o, or decide later: ", t.name)
	answers.Scan()
	var notices []sandbox.Notice
	switch strings.TrimSpace(answers.Text()) {
	case "y":
		notices, err = work.Apply(ctx, sandbox.ApplyOptions{})
	case "n":
		notices, err = work.Discard(ctx)
	default:
		show(os.Stdout, "kept for jail diff %s\n", t.name)
	}
	for _, n := range notices {
		t.notify(n)
	}
	return err
}

func (t *task) notify(n sandbox.Notice) { show(os.Stderr, "%s: %s\n", t.name, n.Message) }

// show prints text that a task may have chosen, with no way to drive the terminal.
func show(w io.Writer, format string, args ...any) {
	fmt.Fprint(w, strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			return r
		}
		return unicode.ReplacementChar
	}, fmt.Sprintf(format, args...)))
}
