package sandbox

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jail/jail/internal/egress"
	"github.com/jail/jail/internal/egress/allowlist"
	"github.com/jail/jail/internal/egress/upstream"
	"github.com/jail/jail/nsexec"
	"golang.org/x/sys/unix"
)

// A network is what may cross between a jail's network and the host's.
type network struct {
	config egress.Config
	// outbound says that hosts can be allowed, and not only ports forwarded.
	outbound  bool
	published []publishedPort
	hostPorts []uint16
	// withheld is what the caller's variables for the secrets held when the jail was planned.
	withheld []callerValue
	// observers are told of every event. They are added before the jail is built.
	observers []func(egress.Event)
	closed    atomic.Bool
}

type publishedPort struct{ host, inside uint16 }

// addNetwork plans what may cross between the jail's network and the host's.
func (pl *plan) addNetwork() error {
	p := pl.policy
	flag := p.networkFlag()
	switch {
	case flag == "" && (!p.Explain || p.isolation() != nsexec.Full):
		return nil
	case p.Network == NetworkHost:
		return refuse("cannot use "+flag+" with --net host", "on the host's network nothing passes through jail", "leave out one of the two")
	case !p.uses(LayerNamespaces):
		return refuse("cannot use "+flag+" without namespaces", "it needs a network of the jail's own", "leave out "+flag+", or --without namespaces")
	}
	// Only a gateway, though it allow nothing, can name the hosts that were tried.
	n := &network{outbound: len(p.AllowNet)+len(p.Secrets) > 0 || p.Approve != nil || p.Explain}
	n.config.List, n.config.Approve = new(allowlist.List), p.Approve
	n.withheld, pl.network = callerValues(p.Secrets), n
	for _, step := range [...]func(*network) error{pl.addAllowed, pl.addDenied, pl.addPorts, pl.addProxy, pl.addNames} {
		if err := step(n); err != nil {
			return err
		}
	}
	if n.outbound || len(n.published)+len(n.hostPorts) > 0 {
		// Only until the jail is built can its first process make raw sockets.
		pl.before = append(pl.before, n.open)
	}
	return nil
}

// networkFlag names a setting of the policy's that needs a gateway, if it has one.
func (p Policy) networkFlag() string {
	switch {
	case len(p.AllowNet) > 0:
		return "--allow-net"
	case len(p.DenyNet) > 0:
		return "--deny-net"
	case len(p.Secrets) > 0:
		return "--secret"
	case len(p.Publish) > 0:
		return "--publish"
	case len(p.HostPorts) > 0:
		return "--host-port"
	case p.Approve != nil:
		return "Approve"
	}
	return ""
}

func (pl *plan) addCrossing(kind CrossingKind, target, reason string) {
	if !slices.ContainsFunc(pl.crossings, func(c Crossing) bool { return c.Kind == kind && c.Target == target }) {
		pl.crossings = append(pl.crossings, Crossing{Kind: kind, Target: target, Reason: reason})
	}
}

func (pl *plan) addAllowed(n *network) (err error) {
	allow := func(hosts []string, reason string) error {
		for _, host := range hosts {
			rule, err := parseAllowed(host)
			if err != nil {
				return err
			}
			n.config.List.Allow(rule)
			pl.addCrossing("allow-net", rule.String(), reason)
		}
		return nil
	}
	for _, entry := range pl.policy.AllowNet {
		hosts, reason := []string{entry}, "--allow-net"
		if strings.HasPrefix(entry, "@") {
			if hosts, err = pl.expandPreset(entry); err != nil {
				return err
			}
			reason += " " + entry
		}
		if err := allow(hosts, reason); err != nil {
			return err
		}
	}
	if len(pl.policy.Secrets) == 0 {
		return nil
	}
	var hosts []string
	if hosts, n.config.Intercept, err = pl.addSecretHosts(); err != nil {
		return err
	}
	return allow(hosts, "--secret")
}

func (pl *plan) addDenied(n *network) error {
	for _, host := range pl.policy.DenyNet {
		if strings.HasPrefix(host, "@") {
			return refuse("cannot deny "+host, "a preset can only be allowed", "jail policy --allow-net "+host+" lists its hosts; deny those")
		}
		rule, err := parseHost("deny", host)
		if err != nil {
			return err
		}
		n.config.List.Deny(rule)
		pl.addCrossing("deny-net", rule.String(), "--deny-net")
	}
	return nil
}

func parseAllowed(host string) (allowlist.Rule, error) {
	rule, err := parseHost("allow", host)
	if err == nil && rule.Loopback() {
		port := "PORT"
		if rule.Port() != 0 {
			port = strconv.Itoa(int(rule.Port()))
		}
		err = refuse("cannot allow "+host, "inside the jail, that is the jail's own loopback", "to reach a server on the host's, use --host-port "+port)
	}
	return rule, err
}

// parseHost reads the value of --allow-net or --deny-net, as verb says.
func parseHost(verb, host string) (allowlist.Rule, error) {
	rule, err := allowlist.ParseRule(host)
	syntax, bad := errors.AsType[*allowlist.SyntaxError](err)
	if !bad {
		return rule, err
	}
	flag := "--" + verb + "-net"
	hint := flag + " takes one host at a time: example.com, '*.example.com', example.com:22, 192.0.2.1 or 192.0.2.0/24"
	if strings.Contains(syntax.Spelling, "*") {
		hint = "use " + flag + " '" + syntax.Spelling + "'"
	} else if syntax.Spelling != "" {
		hint = "use " + flag + " " + syntax.Spelling
	}
	// A URL may hold a password.
	if scheme, rest, isURL := strings.Cut(host, "://"); isURL {
		host = scheme + "://" + rest[strings.LastIndexByte(rest, '@')+1:]
	}
	return rule, &SetupError{What: "cannot " + verb + " " + cmp.Or(host, `""`), Err: err, Hint: hint}
}

func (pl *plan) addProxy(n *network) (err error) {
	if !n.outbound {
		return nil
	}
	address, exempt := cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy")), cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))
	if n.config.Proxy, err = upstream.ParseProxy(address, exempt); err != nil {
		return &SetupError{What: "cannot use the proxy in HTTPS_PROXY", Err: err, Hint: "set it to http://HOST:PORT, or unset it"}
	}
	return nil
}

func (pl *plan) addPorts(n *network) error {
	for _, port := range pl.policy.HostPorts {
		if port == 0 {
			return refuse("cannot reach the host's port 0", "a port is a number from 1 to 65535", "use --host-port 5432, for example")
		}
		if !slices.Contains(n.hostPorts, port) {
			n.hostPorts = append(n.hostPorts, port)
			pl.addCrossing("host-port", strconv.Itoa(int(port)), "--host-port")
		}
	}
	for _, text := range pl.policy.Publish {
		first, second, both := strings.Cut(text, ":")
		if !both {
			second = first
		}
		host, hostErr := allowlist.ParsePort(first)
		inside, insideErr := allowlist.ParsePort(second)
		what, port := "cannot publish "+text, publishedPort{host, inside}
		switch err := cmp.Or(hostErr, insideErr); {
		case strings.Contains(second, ":") || strings.Contains(first, "."):
			return refuse(what, "it takes no address: that is always the host's loopback", "use --publish PORT or --publish HOSTPORT:PORT")
		case err != nil:
			return &SetupError{What: what, Err: err, Hint: "use --publish PORT or --publish HOSTPORT:PORT"}
		case slices.Contains(n.published, port):
			continue
		case slices.Contains(n.hostPorts, inside):
			return refuse(what, "--host-port "+second+" takes that port inside the jail", "leave out one of the two")
		case slices.ContainsFunc(n.published, func(p publishedPort) bool { return p.host == host }):
			return refuse(what, "the host's port "+first+" is published twice", "choose another with --publish HOSTPORT:"+second)
		}
		n.published = append(n.published, port)
		pl.addCrossing("publish", port.String(), "--publish")
	}
	return nil
}

func (p publishedPort) String() string {
	return strconv.Itoa(int(p.host)) + ":" + strconv.Itoa(int(p.inside))
}

// open starts the gateway.
func (n *network) open(s *session) error {
	n.observers = append(n.observers, (&refusals{policy: s.plan.policy}).note)
	n.config.Report = func(e egress.Event) {
		for _, observe := range n.observers {
			observe(e)
		}
	}
	gateway := egress.New(s.jail.Socket, n.config)
	s.undo = append(s.undo, func() error {
		n.closed.Store(true)
		return gateway.Close()
	})
	if n.outbound {
		if err := gateway.OpenOutbound(); err != nil {
			return &SetupError{What: "cannot open the jail's network", Err: err}
		}
	}
	for _, port := range n.hostPorts {
		if err := gateway.ShareHostPort(port); err != nil {
			return &SetupError{What: "cannot reach the host's port " + strconv.Itoa(int(port)), Err: err}
		}
	}
	for _, port := range n.published {
		if err := gateway.Publish(port.host, port.inside); err != nil {
			hint := "choose another with --publish HOSTPORT:" + strconv.Itoa(int(port.inside))
			if errors.Is(err, unix.EACCES) {
				hint += "; low ports are root's"
			}
			return &SetupError{What: "cannot publish on the host's port " + strconv.Itoa(int(port.host)), Err: err, Hint: hint}
		}
	}
	return nil
}

func (s *session) allow(host string) error {
	n, what := s.plan.network, "cannot allow "+host
	if strings.HasPrefix(host, "@") {
		return refuse(what, "a preset also brings settings, which an open jail cannot take", "start the jail with --allow-net "+host)
	}
	rule, err := parseAllowed(host)
	switch {
	case err != nil:
		return err
	case n == nil || !n.outbound:
		return refuse(what, "the jail was opened with no allowlist, so nothing in it answers names", "start the jail with at least one --allow-net")
	case n.closed.Load():
		return &SetupError{What: what, Err: ErrClosed}
	}
	if v := n.config.List.Check(rule.Host(), rule.Port()); v.Denied() {
		return refuse(what, v.Why, "")
	}
	if err := s.plan.audit.widen(rule.String()); err != nil {
		return err
	}
	n.config.List.Allow(rule)
	return nil
}
