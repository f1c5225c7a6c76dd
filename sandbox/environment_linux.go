package sandbox

import (
	"os"
	"slices"
	"strings"
)

// An environment is a list of NAME=VALUE in which no name appears twice.
type environment []string

func (e environment) index(name string) int {
	return slices.IndexFunc(e, func(variable string) bool {
		return len(variable) > len(name) && variable[len(name)] == '=' && variable[:len(name)] == name
	})
}

func (e environment) get(name string) string {
	if i := e.index(name); i >= 0 {
		return e[i][len(name)+1:]
	}
	return ""
}

func (e *environment) set(name, value string) {
	if i := e.index(name); i >= 0 {
		(*e)[i] = name + "=" + value
	} else {
		*e = append(*e, name+"="+value)
	}
}

// add applies entries in the forms of Policy.Env.
func (e *environment) add(entries []string) error {
	if len(entries) == 0 {
		return nil
	}
	places := make(map[string]int, len(*e)) // a file may have very many
	for i, variable := range *e {
		name, _, _ := strings.Cut(variable, "=")
		places[name] = i
	}
	for _, entry := range entries {
		name, value, given := strings.Cut(entry, "=")
		// The value may be a secret, so no message repeats it.
		if name == "" || strings.Contains(entry, "\x00") {
			return refuse("cannot set a variable", "it has no name, or holds a NUL byte", "use --env NAME or --env NAME=VALUE")
		}
		if !given {
			value, given = os.LookupEnv(name)
		}
		if i, known := places[name]; given && known {
			(*e)[i] = name + "=" + value
		} else if given {
			places[name], *e = len(*e), append(*e, name+"="+value)
		}
	}
	return nil
}

func (e environment) names() []string {
	names := make([]string, len(e))
	for i, variable := range e {
		names[i], _, _ = strings.Cut(variable, "=")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// finishEnvironment adds jail's own variables, and then the user's, which win.
func (pl *plan) finishEnvironment() error {
	pl.env.set("HOME", pl.home)
	pl.env.set("PWD", pl.dir)
	pl.env.set("JAIL", "1")
	if !pl.policy.uses(LayerNamespaces) {
		pl.env.set("TMPDIR", pl.Temporary+"/tmp")
	}
	if pl.host.Root {
		// Root's tar restores owners, which a jail's root cannot.
		pl.env.set("TAR_OPTIONS", "--no-same-owner")
	}
	return pl.env.add(pl.policy.Env)
}
