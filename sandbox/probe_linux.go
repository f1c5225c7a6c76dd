package sandbox

import (
	"context"
	"errors"
	"slices"

	"github.com/jail/jail/landlock"
)

func probeHost(ctx context.Context, p Policy) (*Report, error) {
	report := &Report{Version: formatVersion, Kernel: kernelRelease()}
	report.LandlockABI, _ = landlock.ABI() // the set-up reports the error, if it matters

	findings, err := runTrials(ctx, p)
	if problem, ok := errors.AsType[*UnsupportedError](err); ok {
		report.Problem = problem
	} else if err != nil {
		return nil, err
	}
	for _, g := range allGuarantees {
		check := p.judge(g, findings[g], report.LandlockABI)
		if check.State == StateFailed && report.Problem == nil {
			report.Problem = &UnsupportedError{
				Cause: "guarantee-broken", Layer: LayerNamespaces,
				Reason: "the jail was set up, but its " + string(g) + " guarantee does not hold: " + check.Detail,
				Fix:    "do not rely on jail on this host, and report this as a bug",
			}
		}
		report.Guarantees = append(report.Guarantees, check)
	}
	for _, layer := range allLayers {
		report.Layers = append(report.Layers, p.judgeLayer(layer, report.Problem))
	}
	report.OK = report.Problem == nil
	return report, nil
}

func (p Policy) judge(g Guarantee, f finding, abi int) Check[Guarantee] {
	check := Check[Guarantee]{Name: g, State: f.state, Detail: f.detail}
	switch loss := p.losses(g, abi); {
	case g == GuaranteeNetwork && p.Network == NetworkHost:
		check.State, check.Detail = StateOff, "the host's network was asked for"
	case f.state == "":
		check.State = StateUntested
	case loss != "":
		check.State, check.Detail = StateWeaker, loss
	}
	return check
}

func (p Policy) judgeLayer(layer Layer, problem *UnsupportedError) Check[Layer] {
	switch {
	case problem != nil && problem.Layer == layer:
		return Check[Layer]{Name: layer, State: StateFailed, Detail: problem.Reason}
	case slices.Contains(p.Without, layer):
		return Check[Layer]{Name: layer, State: StateOff, Detail: "turned off"}
	case layer == LayerLandlock && p.Runtime != "":
		return Check[Layer]{Name: layer, State: StateOff, Detail: "the OCI specification has none"}
	case layer == LayerCgroup && !p.uses(layer):
		return Check[Layer]{Name: layer, State: StateOff, Detail: "no limit needs it"}
	case !p.uses(layer):
		return Check[Layer]{Name: layer, State: StateOff, Detail: "needs namespaces"}
	case problem != nil:
		return Check[Layer]{Name: layer, State: StateUntested}
	}
	return Check[Layer]{Name: layer, State: StateOn}
}
