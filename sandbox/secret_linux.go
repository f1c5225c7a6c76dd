package sandbox

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jail/jail/internal/egress"
	"github.com/jail/jail/internal/egress/allowlist"
	"github.com/jail/jail/internal/secret"
	"github.com/jail/jail/nsexec"
)

const secretHint = "use --secret NAME@HOST, where NAME is a variable that you have exported, as in --secret API_KEY@api.example.com"

// addSecretHosts plans the policy's secrets. It is called only if there are
// any. It returns the hosts to allow, in the forms of Policy.AllowNet.
func (pl *plan) addSecretHosts() (hosts []string, intercept egress.Interceptor, err error) {
	p := pl.policy
	config := secret.Config{Values: map[string]string{}, Fetch: p.SecretValue, Used: pl.audit.used, Failed: p.reportUnserved}
	for _, entry := range p.Secrets {
		binding, rule, err := parseSecret(entry)
		if err != nil {
			return nil, nil, err
		}
		if p.SecretValue == nil {
			if config.Values[binding.Name], err = callerSecret(binding.Name); err != nil {
				return nil, nil, err
			}
		}
		config.Bindings, hosts = append(config.Bindings, binding), append(hosts, rule.String())
		pl.addCrossing("secret", binding.Name+"@"+rule.String(), "--secret")
	}
	if p.MaxTokens > 0 {
		config.Wrap = pl.addBudget().Wrap
	}
	keeper, err := secret.New(config)
	if err != nil {
		return nil, nil, &SetupError{What: "cannot make the jail's certificate authority", Err: err}
	}
	for _, b := range config.Bindings {
		pl.env.set(b.Name, keeper.Placeholder(b.Name))
		pl.takeEnv(b.Name)
	}
	pl.addTrust(keeper.Certificate())
	return hosts, keeper.Intercept, nil
}

// parseSecret reads NAME@HOST. A shell may have put a value where the name
// belongs, so no error repeats a name that is not surely one.
func parseSecret(entry string) (b secret.Binding, rule allowlist.Rule, err error) {
	const what = "cannot keep a secret"
	name, host, _ := strings.Cut(entry, "@")
	switch {
	case strings.Contains(name, "="):
		return b, rule, refuse(what, "--secret takes no value, since other users can read a command line", secretHint)
	case !isVariableName(name):
		return b, rule, refuse(what, "what comes before the @ is not the name of a variable", secretHint+"; leave out any $")
	case host == "":
		return b, rule, refuse(what, "no host is named", secretHint)
	case slices.Contains([]string{"HOME", "PWD", "PATH", "JAIL"}, name) || slices.Contains(trustVariables(), name):
		return b, rule, refuse(what, "the jail needs "+name+" for itself", secretHint)
	}
	rule, err = allowlist.ParseRule(host)
	if syntax, ok := errors.AsType[*allowlist.SyntaxError](err); ok && syntax.Spelling != "" {
		return b, rule, &SetupError{What: what, Err: err, Hint: "after the @, write " + syntax.Spelling}
	} else if err != nil {
		return b, rule, &SetupError{What: what, Err: err, Hint: secretHint + "; repeat the flag for each host"}
	}
	b = secret.Binding{Name: name, Host: rule.Host(), Port: cmp.Or(rule.Port(), 443)}
	if strings.HasPrefix(rule.String(), "*.") {
		b.Host = strings.TrimSuffix(rule.String(), ":"+strconv.Itoa(int(b.Port)))
	}
	switch {
	case b.Host == "":
		err = refuse(what, "it cannot go to a whole range of addresses", secretHint)
	case b.Port == 80:
		err = refuse(what, "it goes only over TLS, and port 80 is plain HTTP's", "name the host's HTTPS port, or none for 443")
	case rule.Loopback():
		err = refuse(what, "inside the jail, "+b.Host+" is the jail's own loopback", "name a host that is not on the loopback")
	}
	return b, rule, err
}

func isVariableName(name string) bool {
	const letters, digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_", "0123456789"
	return name != "" && strings.Trim(name, letters+digits) == "" && strings.Trim(name[:1], letters) == ""
}

func callerSecret(name string) (string, error) {
	value, set := os.LookupEnv(name)
	isValue := func(variable string) bool { return strings.HasSuffix(variable, "="+name) }
	switch {
	case !set && (slices.ContainsFunc(os.Environ(), isValue) || len(name) >= 16 && strings.ContainsAny(name, "0123456789") && strings.ToUpper(name) != name):
		return "", refuse("cannot keep a secret", "what comes before the @ is not a variable that is set, and looks like a value", secretHint+"; leave out any $")
	case !set:
		return "", refuse("cannot keep the secret "+name, "that variable is not set", "export "+name+" before you run jail")
	}
	if err := secret.Check(value); err != nil {
		return "", &SetupError{What: "cannot keep the secret " + name, Err: err, Hint: "export " + name + " with the key itself, and nothing round it"}
	}
	return value, nil
}

// takeEnv removes a variable's entries from the policy, where they would have
// the last word, and returns them.
func (pl *plan) takeEnv(name string) (taken []string) {
	pl.policy.Env = slices.DeleteFunc(slices.Clone(pl.policy.Env), func(entry string) bool {
		named := entry == name || strings.HasPrefix(entry, name+"=")
		if named {
			taken = append(taken, entry)
		}
		return named
	})
	return taken
}

// A callerValue is what the caller's variable for a secret holds.
type callerValue struct{ name, value string }

// callerValues returns the values to search texts for, the longest first, since
// one may be part of another.
func callerValues(secrets []string) (values []callerValue) {
	// A short value may be in any text by chance.
	const telling = 8
	for _, entry := range secrets {
		name, _, _ := strings.Cut(entry, "@")
		if value := os.Getenv(name); len(value) >= telling {
			values = append(values, callerValue{name, value})
		}
	}
	slices.SortStableFunc(values, func(a, b callerValue) int { return len(b.value) - len(a.value) })
	return values
}

// holdsSecret reports whether the value of a secret is in a text.
func (n *network) holdsSecret(text string) bool {
	return slices.ContainsFunc(n.withheld, func(v callerValue) bool { return strings.Contains(text, v.value) })
}

// withholdSecrets keeps values out of what a command starts with, whichever
// variable or argument would have brought them.
func (pl *plan) withholdSecrets(command *nsexec.Command) error {
	if len(pl.policy.Secrets) == 0 {
		return nil
	}
	for _, v := range pl.network.withheld {
		if slices.ContainsFunc(command.Args, func(arg string) bool { return strings.Contains(arg, v.value) }) {
			return refuse("cannot run the command", "an argument holds the value of the secret "+v.name,
				"let a shell in the jail expand $"+v.name+": put the command in sh -c '...', with single quotes")
		}
		placeholder := pl.env.get(v.name)
		for i, variable := range command.Env {
			other, text, _ := strings.Cut(variable, "=")
			command.Env[i] = other + "=" + strings.ReplaceAll(text, v.value, placeholder)
		}
	}
	for _, entry := range pl.policy.Secrets {
		name, _, _ := strings.Cut(entry, "@")
		(*environment)(&command.Env).set(name, pl.env.get(name))
	}
	return nil
}

func (p Policy) reportUnserved(host string, failure *secret.Failure) {
	n := Notice{Kind: NoticeSecret, Subject: host, Message: failure.Reason}
	switch failure.Kind {
	case secret.Distrusted:
		n.Hint = "to reach " + host + ", it has to trust the certificates in the jail's $SSL_CERT_FILE"
	case secret.Unverified:
		n.Hint = "if it has a private authority, run jail with SSL_CERT_FILE naming a file that holds its certificate"
	case secret.Unsupported:
		n.Message += " (" + host + ")"
	default:
	}
	p.notify(n)
}
