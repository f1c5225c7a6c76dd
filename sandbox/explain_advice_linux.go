package sandbox

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/egress"
	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/internal/reach"
	"github.com/jail/jail/internal/userdirs"
	"github.com/jail/jail/internal/view"
)

const actsOutside = "its server would act for the command, outside the jail"

// An advisor finds the narrowest grant for what was denied, and what speaks
// against it. The command chooses what is denied, and so what is asked for.
type advisor struct {
	plan *plan
	// stores are the credential stores, own are jail's folders, and hostRun is
	// what the host runs from the home. All are free of links.
	stores, hostRun []defaults.Entry
	own             []string
}

func (pl *plan) newAdvisor() *advisor {
	var host view.Resolver
	resolved := func(entries []defaults.Entry) []defaults.Entry {
		for i := range entries {
			entries[i].Path = host.Resolve(entries[i].Path).Path
		}
		return entries
	}
	home := pl.host
	home.Home = pl.realHome
	names, _ := listFolder(pl.realHome) // there may be none
	present, absent := defaults.HostRun(home, pl.realHome, names)
	_, systemSecrets := defaults.System(pl.host)
	a := &advisor{
		plan:    pl,
		stores:  resolved(append(defaults.Credentials(pl.host, "/"), systemSecrets...)),
		hostRun: resolved(append(present, absent...)),
	}
	for _, dir := range userdirs.All(pl.host.Home) {
		a.own = append(a.own, host.Resolve(dir).Path)
	}
	return a
}

// advise describes a refusal. It makes no more system calls than a few stats,
// because the command is waiting; [advisor.vet] does the rest.
func (a *advisor) advise(r reach.Refusal) Denial {
	d := Denial{Kind: DenialRead, Subject: r.Path, Reason: "it is outside the jail", Flag: "ro", Value: r.Needs}
	if r.Op.Writes() {
		d.Kind, d.Flag = DenialWrite, "rw"
	}
	switch {
	case r.Target.Mode&fs.ModeSocket != 0:
		d.Kind, d.Flag, d.Reason = DenialConnect, "socket", "it is a socket of the host's"
	case r.Target.Mode&fs.ModeDevice != 0:
		d.Flag, d.Reason = "dev", "it is a device of the host's"
	case r.Rule.Access == view.Writable && r.Rule.Source == "":
		d.Flag, d.Reason = "rw", "it is reached by a link outside the jail" // --ro would take writing away
	case r.Rule.Access == view.Hidden:
		d.Reason = "it is hidden (" + r.Rule.Reason + ")"
	case r.Op.Writes() && (r.Rule.Masks() || r.Rule.Shows() && r.Rule.Source == ""):
		d.Reason = "it is read-only (" + r.Rule.Reason + ")"
	}
	if what, ok := a.credential(r.Path, r.Target.Path); ok {
		d.Credential, d.Reason = true, "it is a credential ("+what+")"
	}
	return d
}

func (a *advisor) credential(spelled, target string) (string, bool) {
	for _, store := range a.stores {
		if view.Within(target, store.Path) {
			return store.Reason, true
		}
	}
	if what, ok := defaults.IsCredential(a.plan.host, spelled); ok || spelled == target {
		return what, ok
	}
	return defaults.IsCredential(a.plan.host, target)
}

// vet takes away a grant that jail would refuse or that would have no effect,
// and warns of one that would give much away. The rule is the one in the way.
func (a *advisor) vet(d Denial, rule *view.Rule) Denial {
	pl := a.plan
	g := grant{Target: new(view.Resolver).Resolve(d.Value), spelled: d.Value}
	g.access = map[string]view.Access{"ro": view.ReadOnly, "rw": view.Writable, "dev": view.Device, "socket": view.Socket}[d.Flag]
	refused, isRefused := errors.AsType[*SetupError](pl.checkGrant(&g, "--"+d.Flag))
	switch {
	case slices.ContainsFunc(a.own, func(dir string) bool { return view.Within(g.Path, dir) }):
		d.Warning = "no flag shows jail's own settings and kept work"
	case isRefused:
		d.Warning = refused.Error()
	case pl.plantedWayTo(g.Target) != "":
		d.Warning = "a link in a writable grant leads it to " + g.Path
	case rule.Rank > view.Default && rule.Path != "/" && (rule.Access == view.Hidden || rule.Access == view.ReadOnly && d.Flag == "rw") && rule.Path == g.Path:
		d.Warning = rule.Reason + " beats any other grant of that path; change that setting"
	case rule.Path != g.Path && view.Within(rule.Path, g.Path) && (rule.Shows() || rule.Masks()):
		d.Warning = "it has a rule of its own, so it cannot be removed or replaced"
	default:
		d.Warning = a.risk(g, rule)
		return d
	}
	d.Flag, d.Value = "", ""
	return d
}

// risk says what a grant would give away that the user may not have in mind.
func (a *advisor) risk(g grant, rule *view.Rule) string {
	pl := a.plan
	if what, ok := a.credential(g.spelled, g.Path); ok {
		return "that is a credential (" + what + ")"
	}
	holds := func(e defaults.Entry) bool { return view.Within(e.Path, g.Path) }
	switch store := slices.IndexFunc(a.stores, holds); {
	case view.Within(pl.realHome, g.Path):
		return "that is your whole home"
	case a.crowded(g.Path) || slices.ContainsFunc(a.own, func(dir string) bool { return view.Within(dir, g.Path) }):
		return "that folder holds many programs' files"
	case store >= 0:
		return "that folder holds credentials (" + a.stores[store].Reason + ")"
	case rule.Access == view.Hidden && (rule.Rank > view.Default || !isDotEnv(rule.Path)):
		return "it is hidden on purpose"
	case g.access == view.Socket && isControlSocket(g.Path, environment(pl.host.Env)):
		return actsOutside
	case g.access == view.Device && (g.Mode&fs.ModeCharDevice == 0 || isRawDevice(g.Path)):
		return "that device reaches past the jail"
	case g.access != view.Writable:
		return ""
	case rule.Rank == view.Default && (rule.Access == view.Protected || rule.Access == view.ReadOnly || rule.Access == view.Replaced):
		return "the command could then change what the host runs or trusts"
	}
	_, named := defaults.IsHostRun(g.Path[1:])
	if named || slices.ContainsFunc(a.hostRun, func(e defaults.Entry) bool { return holds(e) || view.Within(g.Path, e.Path) }) ||
		a.holdsSearchPath(g.Path) || inGitFolder(g.Path) {
		return "the command could then change what the host runs or trusts"
	}
	if slices.ContainsFunc(pl.grants, func(other grant) bool {
		return other.access == view.Writable && other.Path != g.Path && view.Within(other.Path, g.Path)
	}) {
		return "that folder is above a writable grant, and may hold your other projects"
	}
	return ""
}

// holdsSearchPath is true of a folder in which a command could make an entry of
// PATH. One that exists has a rule of its own.
func (a *advisor) holdsSearchPath(dir string) bool {
	var host view.Resolver
	return slices.ContainsFunc(strings.Split(environment(a.plan.host.Env).get("PATH"), ":"), func(entry string) bool {
		if !path.IsAbs(entry) {
			return false
		}
		t := host.Resolve(entry)
		return t.Missing() && view.Within(t.Path, dir)
	})
}

// inGitFolder is true in a repository's metadata under any name, as in a bare one.
func inGitFolder(name string) bool {
	for ; name != "/"; name = path.Dir(name) {
		if exists(name+"/HEAD") && exists(name+"/objects") && exists(name+"/refs") {
			return true
		}
	}
	return false
}

func isDotEnv(name string) bool {
	return len(defaults.DotEnvs(path.Dir(name), []string{path.Base(name)})) > 0
}

// hostDenial describes a refusal of the gateway's.
func hostDenial(subject string, e egress.Event) Denial {
	d := Denial{Kind: DenialConnect, Subject: subject, Reason: e.Why}
	rule, err := parseAllowed(subject)
	switch {
	case e.Outcome == egress.Refused:
		d.Warning = "no --allow-net would help"
	case err != nil || rule.Host() == "": // the command must not get a wildcard by looking one up
		d.Warning = "that is not the name of one host"
	case e.Address.IsValid():
		d.Warning = "it leads to " + e.Address.String() + ", which only you can vouch for"
	default:
		d.Flag, d.Value = "allow-net", rule.String()
		// Addresses are how metadata services and the local network are reached.
		if last := rule.Host()[strings.LastIndexAny(rule.Host(), ".")+1:]; strings.Trim(last, "0123456789") == "" || strings.Contains(last, ":") {
			d.Warning = "a bare address does not tell whose it is"
		}
	}
	return d
}

func spellFlag(name, value string) string {
	if name == "" {
		return ""
	}
	return "--" + name + " " + printable.Shell(value)
}
