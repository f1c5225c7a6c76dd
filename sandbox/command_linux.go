package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/internal/view"
	"github.com/jail/jail/nsexec"
	"golang.org/x/sys/unix"
)

// command works out what to spawn for c.
func (pl *plan) command(c *Cmd) (nsexec.Command, error) {
	command := nsexec.Command{Args: c.Args, Dir: pl.dir}
	if path.IsAbs(c.Dir) {
		command.Dir = c.Dir
	} else if c.Dir != "" {
		command.Dir = path.Join(pl.dir, c.Dir)
	}
	env := slices.Clone(pl.env)
	env.set("PWD", command.Dir)
	if err := env.add(c.Env); err != nil {
		return command, err
	}
	command.Env = env
	if err := pl.withholdSecrets(&command); err != nil {
		return command, err
	}
	if slices.ContainsFunc(c.Args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return command, refuse("cannot run "+c.Args[0], "an argument holds a NUL byte", "")
	}
	if strings.Contains(c.Args[0], "/") {
		return command, nil
	}
	// Going on down PATH would silently run another program of the same name.
	if program, ok := pl.findOutside(command); ok && !pl.view.Visible(program) {
		return command, pl.invisible(c.Args[0], program)
	}
	return command, nil
}

// findOutside returns the program that a command's name stands for on the host.
func (pl *plan) findOutside(command nsexec.Command) (view.Target, bool) {
	if pl.image != nil {
		return view.Target{}, false
	}
	name, dirs := command.Args[0], []string{command.Dir}
	if !strings.Contains(name, "/") {
		dirs = strings.Split(environment(command.Env).get("PATH"), ":")
	}
	for _, dir := range dirs {
		program := absolute(absolute(command.Dir, dir), name)
		if unix.Access(program, unix.X_OK) != nil {
			continue
		}
		// The host's files change while a jail is open, so nothing is remembered.
		if t := new(view.Resolver).Resolve(program); t.Err == nil && t.Mode.IsRegular() {
			return t, true
		}
	}
	return view.Target{}, false
}

// invisible says that a program is on the host, but not in the jail.
func (pl *plan) invisible(name string, program view.Target) error {
	var first string // of the paths that are not shown
	var grants []string
	if !pl.view.Lookup(program.Path).Shows() {
		first, grants = program.Path, append(grants, "--ro "+printable.Shell(pl.installation(program.Path)))
	}
	for _, link := range program.Links {
		if pl.view.Lookup(link.Path).Shows() {
			continue
		}
		// A venv's Python is a link, and without the rest it would be the system's.
		needed := link.Path
		if prefix := pl.installation(link.Path); pl.view.Resolve(prefix+"/pyvenv.cfg").Err == nil {
			needed = prefix
		}
		first, grants = cmp.Or(first, link.Path), append(grants, "--ro "+printable.Shell(needed))
	}
	grants = slices.Compact(grants)
	hint := cmp.Or(first, program.Path) + " is outside the jail"
	if len(grants) > 0 {
		hint += "; add " + strings.Join(grants, " ")
	}
	return &SetupError{What: "cannot run " + name, Err: ErrNotFound, Hint: hint}
}

// installation returns what a program probably needs: PREFIX for PREFIX/bin/x.
func (pl *plan) installation(program string) string {
	dir := path.Dir(program)
	if prefix := path.Dir(dir); path.Base(dir) == "bin" && !pl.tooWide(prefix) {
		return prefix
	}
	if pl.tooWide(dir) {
		return program
	}
	return dir
}

func (pl *plan) tooWide(dir string) bool {
	return view.Within(pl.realHome, dir) || dir == pl.realHome+"/.local" || path.Dir(dir) == "/"
}

// explainSpawn says why a command could not be started in a jail that works.
func (pl *plan) explainSpawn(command nsexec.Command, err error) error {
	name := command.Args[0]
	failure, ok := errors.AsType[*nsexec.Error](err)
	switch {
	case !ok:
		return &SetupError{What: "cannot run " + name, Err: ErrClosed}
	case failure.Step == nsexec.StepRuntime:
		return explainRuntime(failure)
	case failure.Step == nsexec.StepChdir:
		e := stepError(failure)
		e.Hint = "the folder has to exist in the jail, and be one that you can enter"
		return e
	case failure.Step != nsexec.StepExec:
		return stepError(failure)
	}
	program, found := pl.findOutside(command)
	missing := errors.Is(failure, fs.ErrNotExist)
	switch {
	case missing && pl.image != nil:
		return pl.notInImage(cmp.Or(name, "''"), command.Env)
	case found && !pl.view.Visible(program):
		return pl.invisible(name, program)
	case found && missing:
		return pl.missingInterpreter(name, program.Path)
	case missing && strings.Contains(name, "/") && unix.Access(name, unix.X_OK) == nil:
		hint := "it is in the current folder, but the command starts in " + command.Dir + "; add --rw . or --ro ."
		return &SetupError{What: "cannot run " + name, Err: ErrNotFound, Hint: hint}
	case missing:
		return &SetupError{What: "cannot run " + cmp.Or(name, "''"), Err: ErrNotFound}
	}
	return &SetupError{What: "cannot run " + name, Err: notExecutable{failure.Errno}}
}

// missingInterpreter explains "not found" for a program that is plainly there.
func (pl *plan) missingInterpreter(name, program string) error {
	head := make([]byte, 256)
	if f, err := os.OpenFile(program, os.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
		n, _ := f.Read(head) // with nothing read, the hint is only vaguer
		head, _, _ = bytes.Cut(head[:n], []byte("\n"))
		_ = f.Close()
	}
	hint := "it exists, but its interpreter or loader does not"
	if line, ok := bytes.CutPrefix(head, []byte("#!")); ok && len(bytes.Fields(line)) > 0 {
		interpreter := string(bytes.Fields(line)[0])
		if t := new(view.Resolver).Resolve(interpreter); t.Err == nil && !pl.view.Visible(t) {
			return pl.invisible(name, t)
		}
		hint = "it exists, but its interpreter " + interpreter + " does not"
	}
	return &SetupError{What: "cannot run " + name, Err: ErrNotFound, Hint: hint}
}

// notExecutable is the kernel's answer, and also matches [ErrNotExecutable].
type notExecutable struct{ error }

func (e notExecutable) Unwrap() []error { return []error{e.error, ErrNotExecutable} }
