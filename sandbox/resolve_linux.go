package sandbox

import (
	"cmp"
	"slices"

	"github.com/jail/jail/internal/view"
)

func resolve(p Policy) (*Resolved, error) {
	pl, err := newPlan(p, launch{})
	if err != nil {
		return nil, err
	}
	return pl.resolved(), nil
}

func (pl *plan) resolved() *Resolved {
	out := &Resolved{
		Version:   formatVersion,
		Dir:       pl.dir,
		Home:      pl.home,
		Network:   cmp.Or(pl.policy.Network, NetworkNone),
		Layers:    pl.policy.layers(),
		Crossings: append([]Crossing{}, pl.crossings...),
		Limits:    pl.policy.limitValues(),
		Mounts:    []Mount{},
		EnvPassed: pl.env.names(),
	}
	out.EnvDropped = slices.DeleteFunc(environment(pl.host.Env).names(), func(name string) bool { return pl.env.index(name) >= 0 })
	for _, r := range pl.rules {
		if r.Rank == view.Default && r.Access == view.ReadOnly && pl.view.Above(r).Access == view.ReadOnly {
			continue
		}
		// Without mounts, the defaults give way in a writable grant.
		if r.Access != view.Alias && (pl.policy.uses(LayerNamespaces) || r.Rank > view.Default || !pl.writable(r.Path)) {
			out.Rules = append(out.Rules, publicRule(r))
		}
	}
	for _, m := range pl.Mounts {
		out.Mounts = append(out.Mounts, Mount{Kind: MountKind(m.Kind), Path: m.Path, Source: m.Source, Writable: m.Writable})
	}
	return out
}

func publicRule(r *view.Rule) Rule {
	rule := Rule{Path: r.Path, Access: Access(r.Access), Source: r.Source, Explicit: r.Rank == view.Explicit || r.Rank == view.Fixed && !r.Masks(), Reason: r.Reason}
	switch r.Access {
	case view.Protected:
		rule.Access = AccessReadOnly
	case view.Replaced, view.Generated, view.Empty, view.Proc, view.Terminals:
		rule.Access = AccessPrivate
	default:
	}
	return rule
}
