package sandbox

import (
	"errors"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/jail/jail/internal/egress/allowlist"
	"github.com/jail/jail/internal/preset"
	"github.com/jail/jail/internal/spelling"
	"github.com/jail/jail/internal/view"
)

// expandPreset returns the hosts of a preset such as "@npm", in the forms of
// Policy.AllowNet, and carries over the settings that lead to them.
func (pl *plan) expandPreset(name string) (hosts []string, err error) {
	var settings *preset.Settings
	if name == "@git" {
		settings, err = pl.gitPreset()
	} else {
		settings, err = preset.Expand(name, preset.Caller{
			Home: pl.host.Home, Env: pl.host.Env, Writable: pl.couldWrite, HoldsSecret: pl.network.holdsSecret, Scratch: pl.generated,
		})
	}
	if err == nil {
		err = pl.env.add(settings.Variables)
	}
	if err != nil {
		return nil, presetError(name, err)
	}
	for _, f := range settings.Files {
		pl.standIn(f, "your settings for "+name+", without credentials")
	}
	for _, file := range settings.Ignored {
		pl.notePreset(file, name+" does not read "+file+": a command could have written it", "name its hosts with --allow-net HOST")
	}
	for _, setting := range settings.Withheld {
		pl.notePreset(setting, name+" does not carry over "+setting+": its URL seems to hold a secret", "keep the secret out of the URL, and use --secret")
	}
	for _, host := range settings.Hosts {
		rule, err := allowlist.ParseRule(host)
		switch {
		case err != nil || rule.Host() == "":
			return nil, refuse("cannot allow "+name, "your settings name "+host+", which is not one host", "correct them, or name the hosts with --allow-net HOST")
		case !rule.Loopback():
			hosts = append(hosts, host)
		case !slices.Contains(pl.policy.HostPorts, rule.Port()):
			// The host's loopback is opened only in so many words.
			_, port, _ := net.SplitHostPort(host)
			return nil, refuse("cannot allow "+name, "your settings name "+host+", which in the jail is the jail's own loopback", "add --host-port "+port)
		}
	}
	return hosts, nil
}

func presetError(name string, err error) error {
	e := &SetupError{What: "cannot allow " + name, Err: err}
	if known, ok := errors.AsType[*preset.Error](err); ok {
		e.Hint = known.Hint
	} else if errors.Is(err, preset.ErrUnknown) {
		e.Hint = "the presets are " + joinWords(preset.Names())
		if near, ok := spelling.Nearest(strings.ToLower(name), preset.Names()); ok {
			e.Hint = "did you mean " + near + "? " + e.Hint
		}
	}
	return e
}

func (pl *plan) notePreset(subject, message, hint string) {
	if n := (Notice{Kind: NoticePreset, Subject: subject, Message: message, Hint: hint}); !slices.Contains(pl.notices, n) {
		pl.notices = append(pl.notices, n)
	}
}

// standIn shows a generated file, unless the jail sees the host's own there or
// the user has hidden it.
func (pl *plan) standIn(f preset.File, reason string) {
	name := f.Path
	if !view.Within(name, pl.generated) {
		name = path.Join(pl.view.Resolve(path.Dir(name)).Path, path.Base(name))
	}
	now := pl.view.Lookup(pl.view.Resolve(name).Path)
	if now.Shows() || now.Masks() && now.Rank > view.Default {
		return
	}
	rule := view.Rule{Path: name, Access: view.Generated, Data: f.Text, Mode: 0o644, Reason: reason}
	if now.Masks() {
		rule.Rank = view.Explicit // or the mask would win
		if pl.view.Lookup(path.Dir(name)).Shows() {
			rule.Path, rule.Access = now.Path, view.Replaced
		}
	}
	pl.view.Put(rule)
}
