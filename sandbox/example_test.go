//go:build linux

package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/jail/jail/sandbox"
)

func Example() {
	worktree, err := os.MkdirTemp("", "worktree")
	if err != nil {
		log.Fatal(err)
	}

	policy := sandbox.Policy{ReadWrite: []string{worktree}}
	if err := policy.Command(context.Background(), "sh", "-c", "echo built >result").Run(); err != nil {
		log.Fatal(err)
	}

	result, err := os.ReadFile(filepath.Join(worktree, "result"))
	if err := errors.Join(err, os.RemoveAll(worktree)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", result)
	// Output: built
}

// The commands of an open jail share its scratch space, and skip the set-up.
func ExamplePolicy_Open() {
	ctx := context.Background()
	j, err := sandbox.Policy{}.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer j.Close()

	for _, script := range []string{"echo remembered >/tmp/note", "cat /tmp/note"} {
		out, err := j.Command(ctx, "sh", "-c", script).Output()
		if err != nil {
			log.Print(err)
		}
		fmt.Printf("%s", out)
	}
	// Output: remembered
}

// A context limits how long the command, and all that it starts, may run.
func ExamplePolicy_Command_timeout() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()

	err := sandbox.Policy{}.Command(ctx, "sleep", "3600").Run()
	fmt.Println(errors.Is(err, context.DeadlineExceeded))
	// Output: true
}

// The type of an error says what to do next.
func ExampleCmd_Run() {
	run := func(policy sandbox.Policy, name string, arg ...string) {
		err := policy.Command(context.Background(), name, arg...).Run()
		if exit, ok := errors.AsType[*sandbox.ExitError](err); ok {
			fmt.Println("it ran, and failed with", exit.Status())
		} else if setup, ok := errors.AsType[*sandbox.SetupError](err); ok {
			fmt.Println("it never ran:", setup)
		} else if host, ok := errors.AsType[*sandbox.UnsupportedError](err); ok {
			fmt.Println("this host needs a fix:", host.Fix)
		}
	}
	run(sandbox.Policy{}, "sh", "-c", "exit 3")
	run(sandbox.Policy{ReadOnly: []string{"/no/such/folder"}}, "true")
	// Output:
	// it ran, and failed with 3
	// it never ran: cannot grant /no/such/folder: no such file or directory
}

func ExamplePolicy_Resolve() {
	resolved, err := sandbox.Policy{Hidden: []string{"/usr/share"}}.Resolve()
	if err != nil {
		log.Fatal(err)
	}
	for _, rule := range resolved.Rules {
		if rule.Explicit {
			fmt.Println(rule.Path, "is", rule.Access)
		}
	}
	// Output: /usr/share is hidden
}

// A host can find out at start-up whether its commands will run.
func ExampleProbe() {
	report, err := sandbox.Probe(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	if !report.OK {
		log.Fatalf("%s\n%s", report.Problem.Reason, report.Problem.Fix)
	}
	for _, guarantee := range report.Guarantees {
		fmt.Println(guarantee.Name, guarantee.State)
	}
	// Output:
	// writes verified
	// secrets verified
	// network verified
	// processes verified
	// privilege verified
	// repository verified
	// lifetime verified
}
