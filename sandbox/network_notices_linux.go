package sandbox

import (
	"net"
	"strconv"
	"sync"

	"github.com/jail/jail/internal/egress"
)

// maxRefusals bounds the hosts that one jail's notices name.
const maxRefusals = 200

// refusals turns a gateway's events into notices, one for each host.
type refusals struct {
	policy Policy
	mu     sync.Mutex
	named  map[string]bool
}

func (r *refusals) note(e egress.Event) {
	// A client on the host learns for itself that a server is not up yet.
	if e.Outcome == egress.Allowed || e.Kind == egress.Published {
		return
	}
	n := noticeOf(e)
	r.mu.Lock()
	key, count := string(n.Kind)+n.Subject, len(r.named)
	fresh := !r.named[key] && count <= maxRefusals
	if fresh {
		if r.named == nil {
			r.named = map[string]bool{}
		}
		r.named[key] = true
	}
	r.mu.Unlock()
	if count == maxRefusals {
		n = Notice{Kind: NoticeRefused, Message: "more hosts were refused or unreachable, and are not named"}
	}
	if fresh {
		r.policy.notify(n)
	}
}

func noticeOf(e egress.Event) Notice {
	spell := func(host string) string {
		if e.Port == 0 || e.Kind == egress.Outbound && (e.Port == 80 || e.Port == 443) {
			return host
		}
		return net.JoinHostPort(host, strconv.Itoa(int(e.Port)))
	}
	subject := spell(e.Host)
	n := Notice{Kind: NoticeRefused, Subject: subject, Message: "refused " + subject + ": " + e.Why}
	switch addr := e.Address; {
	case e.Outcome == egress.Failed:
		n.Kind, n.Message = NoticeUnreachable, "cannot reach "+subject+": "+e.Why
	case e.Outcome != egress.Unlisted:
	case addr.IsLoopback() || addr.IsUnspecified():
		n.Hint = "to reach a server on the host's loopback, use --host-port " + strconv.Itoa(int(e.Port)) + " and connect to localhost"
	case addr.IsPrivate():
		n.Hint = "to allow it, name it exactly: --allow-net " + subject
	case addr.IsValid():
		n.Hint = "if you trust that address, add --allow-net " + spell(addr.String())
	default:
		n.Hint = "to allow it, add --allow-net " + subject
	}
	return n
}
