//go:build linux

package limits_test

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

// inTime calls try with longer and longer timeouts, until the command has had
// the time to get ready, which on a loaded machine can be any.
func inTime(t *testing.T, try func(timeout time.Duration) (ready bool)) {
	t.Helper()
	for timeout := 300 * time.Millisecond; !try(timeout); timeout *= 3 {
		if timeout > jailtest.Patience {
			t.Fatal("the command never got ready")
		}
	}
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		run(t, w, "--timeout 1h", "exit 3").within(t, 3)
		run(t, w, "--timeout 1h", "exit 124").within(t, 124)
		o := run(t, w, "--timeout 0.2s --quiet", "exec sleep 999")
		o.reached(t, 124, "--timeout 200ms")
		if o.report.Signal != int(syscall.SIGTERM) || o.report.Wall < 0.2 {
			t.Errorf("the report has %+v", o.report)
		}
	})
}

func TestTimeoutWarnsTheWholeTree(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"", " --without namespaces"} {
		w := jailtest.New(t)
		// The children are in a session of their own, and stopped. The leader waits for both.
		w.Script("child", `trap 'echo >$1.warned; exit' TERM; echo >$1.ready; $2; while :; do sleep 1 & wait; done`)
		w.Script("leader", `trap '[ -e apart.ready -a -e stopped.ready ] && echo >in-time' TERM
			setsid ./child apart : & ./child stopped 'eval kill -STOP $$' & until wait; do :; done`)
		inTime(t, func(timeout time.Duration) bool {
			o := run(t, w, "--timeout "+timeout.String()+flags, "rm -f *.ready *.warned; exec ./leader")
			if !w.Exists("in-time") {
				return false
			}
			if o.Status != 124 || !w.Exists("apart.warned") || !w.Exists("stopped.warned") {
				t.Errorf("want 124 and both children warned: %v", o.Result)
			}
			return true
		})
	}
}

func TestTimeoutLeavesChildrenTheirGrace(t *testing.T) {
	t.Parallel()
	w := jailtest.New(t)
	w.Script("child", `trap 'sleep 0.1; echo >tidied; exit' TERM; echo >ready; while :; do sleep 1 & wait; done`)
	inTime(t, func(timeout time.Duration) bool {
		// The shell dies at once, as that of `npm test` or `make` does.
		o := run(t, w, "--timeout "+timeout.String(), "./child; true")
		if w.Exists("ready") && !w.Exists("tidied") {
			t.Errorf("the child was killed before it could tidy up: %v", o.Result)
		}
		return w.Exists("ready")
	})
}

func TestTimeoutKillsAfterTheGrace(t *testing.T) {
	t.Parallel()
	w := jailtest.New(t)
	inTime(t, func(timeout time.Duration) bool {
		// The run ends only when nothing holds its output any more.
		o := run(t, w, "--timeout "+timeout.String(), "trap '' TERM; setsid sleep 999 & echo ready; while :; do :; done")
		if o.Stdout == "" {
			return false
		}
		if r := o.report; o.Status != 124 || r.Limit != "timeout" || r.Signal != int(syscall.SIGKILL) || r.Wall < timeout.Seconds()+2 || r.CPU <= 0 {
			t.Errorf("the report has %+v\n%v", r, o.Result)
		}
		return true
	})
}

func TestTimeoutInAWarmJail(t *testing.T) {
	ctx := asHost(t)
	for name, script := range map[string]string{
		"all ignore it":      "trap '' TERM; sleep 999 & echo ready; wait",
		"a child ignores it": "(trap '' TERM; echo ready; exec sleep 999) & wait",
		"and has a session":  `setsid sh -c "trap '' TERM; echo ready; exec sleep 999" & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inTime(t, func(timeout time.Duration) bool {
				j := open(ctx, t, sandbox.Policy{Timeout: timeout})
				server, err := j.Command(ctx, "sh", "-c", "sleep 999 >/dev/null 2>&1 & printf $!").Output()
				if err != nil {
					return false
				}
				r, w, err := os.Pipe()
				jailtest.Must(t, err)
				defer r.Close()
				cmd := j.Command(ctx, "sh", "-c", script)
				cmd.Stdout = w
				exit, ok := errors.AsType[*sandbox.ExitError](cmd.Run())
				if !ok || exit.Limit != sandbox.LimitTimeout || exit.Status() != 124 {
					t.Fatalf("got %+v", exit)
				}
				jailtest.Must(t, errors.Join(w.Close(), r.SetReadDeadline(time.Now().Add(jailtest.Patience/8))))
				out, err := io.ReadAll(r)
				if err != nil {
					t.Fatalf("a process outlived the timeout: %v", err)
				}
				check := j.Command(ctx, "sh", "-c", "kill -0 "+string(server))
				if err := check.Run(); err != nil && (check.Result == nil || check.Result.Limit == "") {
					t.Fatalf("another command's server is gone: %v", err)
				}
				return len(out) > 0
			})
		})
	}
}
