package sandbox

import (
	"errors"
	"syscall"

	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/internal/probe"
	"github.com/jail/jail/internal/view"
	"github.com/jail/jail/nsexec"
)

// explain turns the failure of a step into what the caller does next: put the
// host right, or the policy.
func explain(p Policy, err error) error {
	failure, ok := errors.AsType[*nsexec.Error](err)
	switch {
	case errors.Is(err, nsexec.ErrClosed):
		return &SetupError{What: "cannot set up the jail", Err: ErrClosed}
	case !ok:
		return err
	case failure.Step == nsexec.StepOverlay && p.Draft != "":
		setup := stepError(failure)
		setup.Hint = "a draft needs a folder with no mount beneath it, and XDG_STATE_HOME on a local disk; --worktree needs neither"
		return setup
	}
	facts := probe.Failure{Stage: stageOf(failure.Step), Errno: failure.Errno, NetNamespace: p.isolation() == nsexec.Full}
	if d, ok := probe.Diagnose(facts); ok {
		if failure.Step == nsexec.StepOverlay && failure.Path != "" {
			d.Reason += " (" + failure.Path + ")"
		}
		return unsupported(d)
	}
	setup := stepError(failure)
	switch failure.Step {
	case nsexec.StepOverlay:
		setup.Hint = "--ro " + printable.Shell(failure.Path) + " shows it read-only instead, and --without overlay starts every cache empty"
	case nsexec.StepMount:
		if p.Home != "" && view.Within(failure.Path, callerHome()) {
			setup.Hint = "something in the kept home " + p.Home + " is in the way of that path; remove it there"
		}
	case nsexec.StepObserve:
		setup.Hint = "--explain needs seccomp's user notification, which only one supervisor at a time can use"
	case nsexec.StepDescriptor:
		setup.Hint = "grant the path instead, or send its content through a pipe"
	default:
	}
	return setup
}

func stepError(failure *nsexec.Error) *SetupError {
	e := &SetupError{What: "cannot " + string(failure.Step), Err: failure.Errno}
	if failure.Path != "" {
		e.What += " " + failure.Path
	}
	if failure.Detail != "" {
		e.Err = errors.New(failure.Detail)
	}
	return e
}

func unsupported(d probe.Diagnosis) *UnsupportedError {
	return &UnsupportedError{Cause: string(d.Cause), Layer: Layer(d.Layer), Reason: d.Reason, Fix: d.Fix}
}

func stageOf(step nsexec.Step) probe.Stage {
	switch step {
	case nsexec.StepClone:
		return probe.Clone
	case nsexec.StepMapIDs:
		return probe.MapIDs
	case nsexec.StepPrivate, nsexec.StepRoot, nsexec.StepMount:
		return probe.Mount
	case nsexec.StepProc:
		return probe.Proc
	case nsexec.StepOverlay:
		return probe.Overlay
	case nsexec.StepPivot:
		return probe.Pivot
	case nsexec.StepLoopback:
		return probe.Loopback
	case nsexec.StepPrivileges:
		return probe.Privileges
	case nsexec.StepLandlock:
		return probe.Landlock
	case nsexec.StepSeccomp:
		return probe.Seccomp
	default:
		return probe.Other
	}
}

// checkHost looks for what would let the set-up succeed and yet not work.
func (s *session) checkHost() error {
	pl := s.plan
	if !pl.policy.uses(LayerLandlock) {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](pl.landlockErr); ok {
		return &nsexec.Error{Step: nsexec.StepLandlock, Errno: errno}
	}
	if pl.policy.uses(LayerNamespaces) {
		return nil // a grant's mount keeps its inode alive, and so its rule
	}
	for _, grant := range pl.grants {
		if d, bad := probe.CheckGrant(grant.Path); bad {
			return unsupported(d)
		}
	}
	return nil
}
