package egress

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/jail/jail/internal/egress/allowlist"
	"github.com/jail/jail/internal/egress/capture"
	"github.com/jail/jail/internal/egress/inspect"
	"github.com/jail/jail/internal/egress/relay"
	"github.com/jail/jail/internal/egress/upstream"
)

func (g *Gateway) watch(tap *capture.Tap) {
	for {
		attempt, err := tap.Next()
		if err != nil {
			if g.pause() {
				continue
			}
			return
		}
		if _, repeated := g.attempts.LoadOrStore(attempt, nil); repeated {
			continue
		}
		c := &outbound{gateway: g, tap: tap, attempt: attempt}
		c.event = Event{Kind: Outbound, Outcome: Allowed, Port: attempt.To.Port()}
		c.event.Host, c.named = g.names.hostAt(attempt.To.Addr())
		if !g.admit(c.serve) {
			c.refuse(errors.New(tooMany))
		}
	}
}

// An outbound is one connection from the jail.
type outbound struct {
	gateway *Gateway
	tap     *capture.Tap
	attempt capture.Attempt
	named   bool // the client looked a name up, and did not give an address
	event   Event
}

// serve dials before it accepts, so that the client's connect tells the truth.
func (c *outbound) serve() {
	g := c.gateway
	c.event.Rule = g.config.List.Check(c.event.Host, c.event.Port).Rule
	server, err := g.config.Dial(g.ending, c.event.Host, c.event.Port)
	if err != nil {
		c.refuse(err)
		return
	}
	defer g.attempts.Delete(c.attempt)
	defer func() { g.config.Report(c.event) }()
	client, err := c.tap.Accept(g.ending, c.attempt)
	if err != nil {
		// A client that is still there tries again.
		_ = server.Close()
		return
	}
	inside, outside := &relay.End{Conn: client}, &relay.End{Conn: server}
	defer context.AfterFunc(g.over, func() { inside.Abort(); outside.Abort() })()
	taken, err := c.offer(inside, outside)
	switch {
	case err != nil:
		inside.Abort()
		outside.Abort()
	case !taken:
		err = relay.Join(g.ending, inside, outside, func(dst io.Writer, src *bufio.Reader) error {
			return inspect.Forward(dst, src, c.checkName)
		})
	}
	c.event.Sent, c.event.Received = inside.Counts()
	// Any other error is between the client and the server.
	if malformed, ok := errors.AsType[inspect.MalformedError](err); ok {
		c.event.Outcome, c.event.Why = Refused, malformed.Error()
	} else if other, ok := errors.AsType[otherHostError](err); ok {
		c.event.Outcome, c.event.Why = Refused, other.Error()
	}
}

// refuse reports first, because the jail may end as soon as the client knows.
func (c *outbound) refuse(err error) {
	defer c.gateway.attempts.Delete(c.attempt)
	c.event.Outcome, c.event.Why = Failed, err.Error()
	if refused, ok := errors.AsType[*upstream.RefusedError](err); ok {
		c.event.Outcome, c.event.Rule, c.event.Address = outcomeOf(refused.Verdict), refused.Rule, refused.Address
	}
	if c.event.Outcome != Failed || c.gateway.ending.Err() == nil {
		c.gateway.config.Report(c.event)
	}
	_ = c.tap.Refuse(c.attempt) // a client that hears nothing tries again
}

func outcomeOf(refusal allowlist.Verdict) Outcome {
	if refusal.Denied() {
		return Refused
	}
	return Unlisted
}

// An otherHostError holds a host that a client asked another's server for.
type otherHostError string

func (e otherHostError) Error() string {
	const maxShown = 253
	return "the request is for another host, " + strconv.Quote(string(e[:min(len(e), maxShown)]))
}

// checkName vets a host that the client names in TLS or HTTP. A rule for an
// address is for every site there that is not denied.
func (c *outbound) checkName(host string) error {
	list := c.gateway.config.List
	name, err := allowlist.ParseName(host)
	var other bool
	switch {
	case c.named:
		other = name != c.event.Host
	case err == nil:
		other = list.Check(name, c.event.Port).Denied()
	case host != "":
		// Servers find a name in the likes of "me@name" and "name:x".
		addr, err := netip.ParseAddr(host)
		other = (err != nil || addr.Zone() != "") && list.DeniesNames()
	}
	if other {
		return otherHostError(host)
	}
	return nil
}

// offer lets the interceptor take the connection. If it does, both ends are closed.
func (c *outbound) offer(inside, outside *relay.End) (taken bool, err error) {
	g := c.gateway
	if g.config.Intercept == nil || !relay.ClientSpeaksFirst(inside, outside) {
		return false, nil
	}
	offer := Offer{Host: c.event.Host, Port: c.event.Port, Inside: inside}
	if err := inside.Inspect(func(r *bufio.Reader) ([]byte, error) {
		hello, err := inspect.ReadHello(r, c.checkName)
		offer.TLS = hello != nil
		return hello, err
	}); err != nil {
		return false, err
	}
	var used atomic.Bool
	offer.Dial = func(ctx context.Context) (net.Conn, error) {
		if !used.Swap(true) {
			return outside, nil
		}
		return g.dialAnother(ctx, offer.Host, offer.Port)
	}
	if !g.config.Intercept(g.ending, offer) {
		return false, nil
	}
	if _ = inside.Close(); !used.Swap(true) {
		_ = outside.Close()
	}
	return true, nil
}

// dialAnother makes a further connection for an interceptor. It counts as one of
// the jail's, since each request in HTTP/2 may bring one about.
func (g *Gateway) dialAnother(ctx context.Context, host string, port uint16) (net.Conn, error) {
	select {
	case g.slots <- struct{}{}:
	default:
		return nil, errors.New(tooMany)
	}
	release := sync.OnceFunc(func() { <-g.slots })
	conn, err := g.config.Dial(ctx, host, port)
	if err != nil {
		release()
		return nil, err
	}
	return countedConn{conn, release}, nil
}

// A countedConn gives its slot back when it is closed.
type countedConn struct {
	net.Conn
	release func()
}

func (c countedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
