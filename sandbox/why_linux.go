package sandbox

import (
	"cmp"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/egress/allowlist"
)

func why(p Policy, subject string) (answer *Answer, err error) {
	const hint = "name a path, a host, or a variable in single quotes, as in '$HOME'"
	if subject == "" || strings.Contains(subject, "\x00") {
		return nil, refuse("cannot answer", "the subject is empty, or holds a NUL byte", hint)
	}
	pl, err := newPlan(p, launch{})
	if err != nil {
		return nil, err
	}
	name, isVariable := strings.CutPrefix(subject, "$")
	isValue := func(variable string) bool { return strings.HasSuffix(variable, "="+subject) }
	_, isSet := os.LookupEnv(subject)
	switch {
	case isVariable:
		answer, err = pl.whyVariable(strings.TrimSuffix(strings.TrimPrefix(name, "{"), "}"))
	case strings.ContainsAny(subject[:1], "/.~") || exists(subject):
		answer, err = pl.whyPath(subject)
	case subject[0] == '@' && !strings.Contains(subject, "/"):
		err = refuse("cannot answer for "+subject, "a preset is not one host", "jail policy --allow-net "+subject+" lists its hosts")
	case isSet:
		answer, err = pl.whyVariable(subject)
	case looksLikeHost(subject):
		answer, err = pl.whyHost(subject)
	case slices.ContainsFunc(pl.host.Env, isValue): // it may be a secret, so it is not repeated
		err = refuse("cannot answer", "that is the value of a variable, which the shell has expanded", hint)
	default:
		answer, err = pl.whyPath(subject)
	}
	if err != nil {
		return nil, err
	}
	answer.Version = formatVersion
	return answer, nil
}

func looksLikeHost(word string) bool {
	_, err := netip.ParsePrefix(word)
	return err == nil || word == "localhost" || strings.Contains(word, "://") || !strings.Contains(word, "/") && strings.ContainsAny(word, ".:")
}

func (pl *plan) whyVariable(name string) (*Answer, error) {
	if name == "" || strings.Contains(name, "=") {
		return nil, refuse("cannot answer", "that is not the name of a variable", "write it as '$NAME'")
	}
	p := pl.policy
	a := &Answer{Subject: "$" + name, Allowed: pl.env.index(name) >= 0}
	if i := slices.IndexFunc(p.Secrets, func(entry string) bool { return strings.HasPrefix(entry, name+"@") }); i >= 0 {
		a.Allowed, a.Reason = false, "it holds a placeholder, and jail puts the value into requests ("+p.reason("secret", p.Secrets[i])+")"
		return a, nil
	}
	_, isSet := os.LookupEnv(name)
	for _, entry := range slices.Backward(p.Env) {
		if entry == name && isSet || strings.HasPrefix(entry, name+"=") {
			a.Reason = "--env " + name + strings.TrimPrefix(p.reason("env", entry), "--env "+entry)
			if entry != name && p.origins[setting{"env", entry}] == "" {
				a.Reason = "--env or --env-file sets it"
			}
			return a, nil
		}
	}
	passed, _ := defaults.Environment(pl.host)
	harmless, _ := defaults.Environment(defaults.Host{Env: []string{name + "=x"}})
	switch {
	case a.Allowed && slices.Contains(passed, name+"="+pl.env.get(name)):
		a.Reason = "it is one of the harmless variables that pass by default"
	case a.Allowed:
		a.Reason = "jail sets it"
	case !isSet:
		a.Reason, a.Hint = "it is not set", spellFlag("env", name+"=VALUE")+" sets it"
	case environment(passed).index(name) >= 0:
		a.Reason, a.Hint = "it names a folder that the jail lacks", spellFlag("env", name)+" passes it on"
	case environment(harmless).index(name) >= 0:
		a.Reason, a.Hint = "its value looks like a secret", spellFlag("env", name)+" passes it on"
	default:
		a.Reason, a.Hint = "it is not one of the variables that pass by default", spellFlag("env", name)+" passes it on"
	}
	return a, nil
}

func (pl *plan) whyHost(text string) (*Answer, error) {
	if scheme, rest, isURL := strings.Cut(text, "://"); isURL {
		text = rest[:strings.IndexAny(rest+"/", "/?#")]
		text = text[strings.LastIndexByte(text, '@')+1:] // a URL may hold a password
		if port := map[string]string{"http": "80", "ssh": "22", "git": "9418"}[scheme]; port != "" && !strings.Contains(text[strings.IndexByte(text, ']')+1:], ":") {
			text += ":" + port
		}
	}
	asked, err := allowlist.ParseRule(text)
	if err != nil || asked.Host() == "" {
		return nil, refuse("cannot answer for "+text, "it is neither a file nor one host", "write a path as ./NAME, and a host as HOST or HOST:PORT")
	}
	p, port := pl.policy, cmp.Or(asked.Port(), 443)
	a := &Answer{Subject: asked.String()}
	switch number := strconv.Itoa(int(port)); {
	case p.Network == NetworkHost:
		a.Allowed, a.Reason = true, p.reason("net", string(NetworkHost))
	case !p.uses(LayerNamespaces):
		a.Reason, a.Hint = "without namespaces there is no network", "--net host allows every host"
	case asked.Loopback() && slices.Contains(p.HostPorts, port):
		a.Allowed, a.Reason = true, p.reason("host-port", number)
	case asked.Loopback():
		a.Reason, a.Hint = "the jail has a loopback of its own", "--host-port "+number+" reaches that port on the host's"
	default:
		pl.consultAllowlist(a, asked.Host(), port)
	}
	return a, nil
}

func (pl *plan) consultAllowlist(a *Answer, host string, port uint16) {
	var list allowlist.List
	for _, c := range pl.crossings {
		switch rule, err := allowlist.ParseRule(c.Target); {
		case err != nil: // a crossing of another kind
		case c.Kind == "allow-net":
			list.Allow(rule)
		case c.Kind == "deny-net":
			list.Deny(rule)
		}
	}
	verdict := list.Check(host, port)
	switch a.Allowed = verdict.Allowed; {
	case verdict.Allowed:
		a.Reason = pl.originOfHost("allow-net", pl.policy.AllowNet, verdict.Rule)
	case verdict.Denied():
		a.Reason = pl.originOfHost("deny-net", pl.policy.DenyNet, verdict.Rule)
	default:
		a.Reason, a.Hint = "no --allow-net names it", spellFlag("allow-net", a.Subject)+" allows it"
		if list.Check(host, allowlist.AnyPort).Allowed {
			a.Reason = "no --allow-net names port " + strconv.Itoa(int(port)) + " of it"
		}
	}
}

// originOfHost names the setting that gave the allowlist a rule.
func (pl *plan) originOfHost(flag string, entries []string, rule string) string {
	p := pl.policy
	for _, entry := range entries {
		if parsed, err := allowlist.ParseRule(entry); err == nil && parsed.String() == rule {
			return p.reason(flag, entry)
		}
	}
	for _, entry := range p.Secrets {
		if _, parsed, err := parseSecret(entry); err == nil && parsed.String() == rule {
			return p.reason("secret", entry)
		}
	}
	for _, entry := range entries {
		brought := func(c Crossing) bool {
			return c.Target == rule && strings.HasPrefix(c.Reason+" ", "--"+flag+" "+entry+" ")
		}
		if slices.ContainsFunc(pl.crossings, brought) {
			return rule + " is part of " + p.reason(flag, entry)
		}
	}
	return "--" + flag + " " + rule
}
