//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// A mount is an entry of what `jail policy --json` prints.
type mount struct {
	Kind, Path, Source string
	Writable           bool
}

// madeByDev is what bubblewrap's --dev makes. It has no other way to a private devpts.
var madeByDev = strings.Fields("null zero full random urandom tty pts ptmx fd stdin stdout stderr")

// bubblewrapLike returns a maker of commands that run in bubblewrap, with the
// namespaces and mounts that jail has under these flags. Every difference is in
// bubblewrap's favour: it decides nothing, loads no filter and no Landlock
// rules, has empty files for generated ones, and plain binds for overlays.
func (w *world) bubblewrapLike(flags ...string) (func(argv ...string) *exec.Cmd, error) {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, err
	}
	out, err := w.output(append([]string{w.jail, "policy", "--json"}, flags...)...)
	if err != nil {
		return nil, err
	}
	var policy struct{ Mounts []mount }
	if err := json.Unmarshal([]byte(out), &policy); err != nil {
		return nil, fmt.Errorf("jail policy: %w", err)
	}
	mounts, files, err := bubblewrapMounts(policy.Mounts)
	if err != nil {
		return nil, err
	}
	empty, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	w.cleanups = append(w.cleanups, empty.Close)

	isolation := strings.Fields("--unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --new-session --die-with-parent")
	return func(argv ...string) *exec.Cmd {
		cmd := w.command(slices.Concat([]string{program}, isolation, mounts, []string{"--"}, argv)...)
		cmd.ExtraFiles = slices.Repeat([]*os.File{empty}, files)
		return cmd
	}, nil
}

// bubblewrapMounts returns the arguments that make these mounts, and how many
// descriptors they read files from, starting at 3.
func bubblewrapMounts(mounts []mount) (args []string, files int, err error) {
	var seal []string
	for _, m := range mounts {
		if name, ok := strings.CutPrefix(m.Path, "/dev/"); ok && slices.Contains(madeByDev, name) {
			continue
		}
		if m.Source == "" {
			m.Source = m.Path
		}
		switch m.Kind {
		case "bind":
			args = append(args, m.choose("--bind", "--ro-bind"), m.Source, m.Path)
		case "overlay":
			args = append(args, "--ro-bind", m.Source, m.Path)
		case "device":
			args = append(args, "--dev-bind", m.Source, m.Path)
		case "link":
			args = append(args, "--symlink", m.Source, m.Path)
		case "proc":
			args = append(args, "--proc", m.Path)
		case "file":
			args = append(args, m.choose("--file", "--ro-bind-data"), strconv.Itoa(3+files), m.Path)
			files++
		case "folder":
			switch m.Path {
			case "/": // bubblewrap starts from an empty root
			case "/dev":
				args = append(args, "--dev", m.Path)
			default:
				args = append(args, "--tmpfs", m.Path)
			}
			if !m.Writable && m.Path != "/" {
				seal = append(seal, "--remount-ro", m.Path)
			}
		default:
			return nil, 0, fmt.Errorf("bubblewrap has nothing like the %s mount at %s", m.Kind, m.Path)
		}
	}
	return slices.Concat(args, seal, []string{"--remount-ro", "/"}), files, nil
}

func (m mount) choose(writable, readOnly string) string {
	if m.Writable {
		return writable
	}
	return readOnly
}
