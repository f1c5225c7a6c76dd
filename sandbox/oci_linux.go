package sandbox

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/mount"
	"github.com/jail/jail/internal/oci"
	"github.com/jail/jail/internal/printable"
)

const (
	cannotExport  = "cannot write an OCI configuration"
	useTheRuntime = "leave it out, or let jail drive the runtime: jail --runtime crun [flags] -- COMMAND"
)

func exportOCI(p Policy, args []string) ([]byte, error) {
	if err := p.checkExport(); err != nil {
		return nil, err
	}
	p.Without = slices.Concat(p.Without, []Layer{LayerLandlock, LayerOverlay})
	pl, err := newPlan(p, launch{exported: true})
	if err != nil {
		return nil, err
	}
	if len(pl.folders) > 0 {
		return nil, refuse(cannotExport, "a rule needs the folder "+pl.folders[0]+", which jail would make", "mkdir -p "+printable.Shell(pl.folders[0]))
	}
	command, err := pl.command(&Cmd{Args: args})
	if err != nil {
		return nil, err
	}
	c := pl.container()
	c.Args, c.Env, c.Dir = command.Args, command.Env, command.Dir
	c.OwnNetwork = p.Network != NetworkHost
	c.Memory, c.CPUs, c.PIDs = p.Memory, p.CPUs, p.PIDs
	if c.Tree, err = oci.FromHost(pl.withLinksFollowed()); err != nil {
		return nil, &SetupError{What: cannotExport, Err: err, Hint: useTheRuntime}
	}
	if err := checkText(pl.Mounts, slices.Concat(c.Args, c.Env, []string{c.Dir})); err != nil {
		return nil, &SetupError{What: cannotExport, Err: err, Hint: useTheRuntime}
	}
	config, err := json.MarshalIndent(c.Spec(), "", "  ")
	if err != nil {
		return nil, &SetupError{What: cannotExport, Err: err}
	}
	pl.reportExport(c.Tree.Omitted)
	return append(config, '\n'), nil
}

// container has what a printed configuration and that of Runtime have in common.
func (pl *plan) container() *oci.Container {
	return &oci.Container{
		UID: uint32(os.Getuid()), GID: uint32(os.Getgid()), //nolint:gosec // ids have 32 bits
		OwnUsers: true, Seccomp: pl.policy.uses(LayerSeccomp), Umask: ownUmask(),
	}
}

// ownUmask reads the mask, which umask(2) could do only by changing it.
func ownUmask() *uint32 {
	status, _ := os.ReadFile("/proc/self/status") // with none, the runtime's default holds
	_, rest, _ := strings.Cut(string(status), "\nUmask:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	mask, err := strconv.ParseUint(digits, 8, 32)
	if err != nil {
		return nil
	}
	return new(uint32(mask))
}

// checkExport refuses what only a running jail can enforce.
func (p Policy) checkExport() error {
	const watched = "it takes a jail that runs beside the command"
	limited := p.Memory > 0 || p.CPUs > 0 || p.PIDs > 0
	for _, c := range [...]struct {
		given        bool
		setting, why string
	}{
		{p.Runtime != "", "--runtime", "a configuration names no runtime"},
		{!p.uses(LayerNamespaces), "--without namespaces", "a container is made of them"},
		{!p.uses(LayerProc), "--without proc", "a runtime mounts its own"},
		{limited && !p.uses(LayerCgroup), "--without cgroup", "a runtime has no other means to keep a limit"},
		{p.Seccomp != "", "--seccomp", "a configuration holds one filter, and that is the built-in one"},
		{len(p.envFiles) > 0, "--env-file", "it would hold the values, which may be secrets"},
		{p.ScratchSize > 0, "--scratch-size", "a runtime can bound each scratch folder, but not their sum"},
		{p.networkFlag() != "", p.networkFlag(), watched},
		{p.Worktree != "", "--worktree", watched},
		{p.Draft != "", "--draft", watched},
		{len(p.Setup) > 0, "setup", watched},
		{p.Timeout > 0, "--timeout", watched},
		{p.MaxOutput > 0, "--max-output", watched},
		{p.MaxParallel > 0, "--max-parallel", watched},
		{p.MaxTokens > 0, "--max-tokens", watched},
		{p.Explain, "--explain", watched},
		{p.Audit != "", "--audit", watched},
		{p.Observe != nil, "Observe", watched},
	} {
		if c.given {
			return refuse("cannot express "+c.setting+" in an OCI configuration", c.why, useTheRuntime)
		}
	}
	for _, entry := range p.Env {
		if name, _, given := strings.Cut(entry, "="); !given || defaults.SecretVariable(entry) {
			return refuse("cannot express the variable "+name+" in an OCI configuration", "it would hold the value, which may be a secret",
				"give a harmless one as --env "+printable.Shell(name)+"=VALUE; add any other to process.env yourself")
		}
	}
	return nil
}

// withLinksFollowed returns the mounts, with the image's links aimed at where
// they lead in the end, as the host's are.
func (pl *plan) withLinksFollowed() []mount.Entry {
	entries := slices.Clone(pl.Mounts)
	for i, e := range entries {
		if pl.image == nil || e.Kind != mount.Link || !pl.image.links[e.Path] {
			continue
		}
		if t := pl.image.Resolve(e.Path); t.Err == nil {
			entries[i].Source = t.Path
		}
	}
	return entries
}

// checkText refuses what JSON would silently turn into another name.
func checkText(mounts []mount.Entry, words []string) error {
	for _, m := range mounts {
		words = append(append(words, m.Path, m.Source), m.Pins...)
	}
	if i := slices.IndexFunc(words, func(word string) bool { return !utf8.ValidString(word) }); i >= 0 {
		name, _, _ := strings.Cut(words[i], "=")
		return errors.New("JSON cannot hold " + name + ", which is not UTF-8")
	}
	return nil
}

func (pl *plan) reportExport(omitted []string) {
	for _, n := range pl.notices {
		pl.policy.notify(n)
	}
	if len(omitted) > 0 {
		pl.policy.notify(Notice{Kind: NoticeWeaker, Message: "a configuration cannot hold files, so these are absent or empty: " + joinWords(omitted)})
	}
	if len(pl.writableTops) > 0 {
		pl.policy.notify(Notice{
			Kind: NoticeWeaker, Subject: string(GuaranteeRepository),
			Message: "the rules cover the files that exist now, and nothing checks after the run for new ones that git or the host would run",
			Hint:    "to have them checked, run through jail --runtime instead",
		})
	}
}
