package sandbox

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/egress"
	"github.com/jail/jail/internal/observe"
	"github.com/jail/jail/internal/reach"
	"github.com/jail/jail/internal/view"
	"github.com/jail/jail/nsexec"
	"github.com/jail/jail/seccomp"
)

// An explainer watches a jail for what it denies.
type explainer struct {
	plan    *plan
	stage   int // its process id
	tree    *reach.Tree
	advisor *advisor
	tally   tally
	// vacantPorts are those on which the host was found to have no server.
	vacantPorts map[uint16]bool

	// failed says that a command has, so that even a mere probe may be the cause.
	failed atomic.Bool
	blind  bool
}

// addExplain puts a filter that notifies in the place of the built-in one.
func (pl *plan) addExplain() error {
	if !pl.policy.Explain {
		return nil
	}
	var builtIn seccomp.Program
	if i := slices.Index(pl.Filters, seccomp.Default.Program()); i >= 0 {
		builtIn = pl.Filters[i]
		pl.Filters = slices.Delete(pl.Filters, i, i+1)
	}
	if pl.Observed = observe.Filter(builtIn); pl.Observed == "" {
		return refuse("cannot explain denials", "jail does not know the system calls of "+runtime.GOARCH, "leave out --explain")
	}
	e := &explainer{plan: pl, vacantPorts: map[uint16]bool{}}
	pl.before = append(pl.before, e.attach)
	// Until the observer answers, the jail can do nothing.
	pl.after = slices.Insert(pl.after, 0, e.start)
	return nil
}

// attach comes before the jail is built, so that the report comes after the
// other checks at its end.
func (e *explainer) attach(s *session) error {
	if n := s.plan.network; n != nil {
		n.observers = append(n.observers, e.sawNetwork)
	}
	s.meters = append(s.meters, func() func(*Result) {
		return func(r *Result) { e.failed.CompareAndSwap(false, r.Status() != 0) }
	})
	s.undo = append(s.undo, func() error {
		e.report(s.ran.Load())
		return nil
	})
	return nil
}

func (e *explainer) start(s *session) error {
	const what = "cannot watch the jail"
	e.stage, e.tree, e.advisor = s.jail.PID(), e.plan.tree(), e.plan.newAdvisor()
	if err := e.tree.Enter(cmp.Or(e.tree.Root, "/proc/"+strconv.Itoa(e.stage)+"/root")); err != nil {
		return &SetupError{What: what, Err: err, Hint: "this host does not let jail look into its own child; leave out --explain"}
	}
	s.undo = append(s.undo, e.tree.Leave)
	listener, err := s.jail.Listener()
	if err != nil {
		return err
	}
	observer, err := observe.Start(listener, observe.Handlers{Path: e.sawPath, Loopback: e.sawLoopback, Refused: e.sawRefused})
	if err != nil {
		return &SetupError{What: what, Err: err}
	}
	s.undo = append(s.undo, func() (err error) {
		if e.blind, err = observer.Close(); err != nil {
			return &SetupError{What: what, Err: err}
		}
		return nil
	})
	return nil
}

func (e *explainer) sawPath(a observe.Attempt) {
	place := e.tree.Find(a.Path, a.Follow)
	if a.Op == reach.Run && e.tree.Permits(place, a.Op) {
		if interpreter := e.tree.Interpreter(place); interpreter != "" {
			place = e.tree.Find(interpreter, true)
		}
	}
	refusal, refused := e.tree.Judge(place, a.Op)
	if a.Op == reach.Read && place.Path == e.plan.realHome && place.Rule.Access == view.Scratch {
		// Listing the scratch home works, but it is the user's that was meant.
		refusal = reach.Refusal{Op: a.Op, Path: place.Path, Needs: place.Path, Target: new(view.Resolver).Resolve(place.Path), Rule: place.Rule}
		refused = refusal.Target.Err == nil
	}
	switch {
	case refused && e.plan.image != nil && defaults.InSystem(place.Path) && !a.Op.Writes() && !place.Rule.Masks():
		// The image lacks what the host's system has, as it is meant to.
	case refused:
		if f, matters := e.advisor.review(refusal); matters {
			e.tally.add(f)
		}
	case place.Vacant && a.Op.Writes() && e.tree.Permits(place, a.Op):
		e.tally.forget(place.Path) // it looked first, and now makes its own
	}
}

// sawLoopback notices a client that expects a server of the host's.
func (e *explainer) sawLoopback(port uint16) {
	const dns = 53 // which the gateway answers
	if e.plan.policy.isolation() != nsexec.Full || port == dns || e.vacantPorts[port] || slices.Contains(e.plan.policy.HostPorts, port) {
		return
	}
	number := strconv.Itoa(int(port))
	switch subject := "localhost:" + number; {
	case !observe.Listens(os.Getpid(), port):
		e.vacantPorts[port] = true
	case observe.Listens(e.stage, port):
		e.tally.forget(subject) // it was waiting for a server of its own
	default:
		d := Denial{Kind: DenialConnect, Subject: subject, Reason: "that server is on the host's loopback", Flag: "host-port", Value: number}
		if isControlPort(port) {
			d.Warning = actsOutside
		}
		e.tally.add(lack{Denial: d})
	}
}

func (e *explainer) sawRefused(name string) {
	e.tally.add(lack{probe: isProbedCall(name), Denial: Denial{
		Kind: DenialSyscall, Subject: name, Reason: "the built-in filter refuses it, or those arguments",
		Flag: "without", Value: string(LayerSeccomp), Warning: "that turns off the whole filter",
	}})
}

func (e *explainer) sawNetwork(event egress.Event) {
	if event.Outcome != egress.Unlisted && event.Outcome != egress.Refused || event.Kind == egress.Published {
		return
	}
	e.tally.add(lack{Denial: hostDenial(noticeOf(event).Subject, event)})
}

func (e *explainer) report(ran bool) {
	if e.advisor == nil {
		return // the jail was never built
	}
	lacks, overflowed := e.tally.drain(e.failed.Load() || !ran)
	denials := e.advisor.condense(lacks)
	if len(denials) == 0 && !ran {
		return
	}
	for _, d := range denials {
		for _, tell := range e.plan.onDenial {
			tell(d)
		}
		e.plan.policy.notify(d.notice())
	}
	summary := strconv.Itoa(len(denials)) + " denials"
	if len(denials) < 2 {
		summary = [...]string{"nothing was denied", "1 denial"}[len(denials)]
	}
	if overflowed {
		summary += ", and more than jail keeps count of"
	}
	if e.blind {
		summary += ", as far as can be told: this host does not let jail read a command's memory, so no path was seen"
	}
	e.plan.policy.notify(Notice{Kind: NoticeExplained, Message: summary})
}

func (d Denial) notice() Notice {
	verb := map[DenialKind]string{DenialRead: "reading", DenialWrite: "writing", DenialConnect: "connecting to", DenialSyscall: "the system call"}[d.Kind]
	message := "denied " + verb + " " + d.Subject
	if d.Count > 1 {
		message += " (" + strconv.Itoa(d.Count) + " times)"
	}
	hint := spellFlag(d.Flag, d.Value)
	if hint != "" && d.Warning != "" {
		hint += " would allow it, but " + d.Warning
	} else if hint != "" {
		hint += " allows it"
	}
	return Notice{Kind: NoticeDenied, Subject: d.Subject, Message: strings.TrimSuffix(message+": "+d.Reason, ": "), Hint: cmp.Or(hint, d.Warning), Denial: &d}
}
