package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jail/jail/internal/policyfile"
	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/internal/trust"
	"github.com/jail/jail/internal/userdirs"
	"github.com/jail/jail/internal/view"
)

// ErrUntrusted says that the user has not approved a project's jail.toml as it is.
var ErrUntrusted = errors.New("it is not trusted")

// A Project is a jail.toml, as it was when it was read. Whoever wrote the
// checkout wrote the file, so it counts only once the user has approved it.
type Project struct {
	// Path is the file's.
	Path string
	// Grants are its settings and those of what it extends, spelled as flags,
	// with where each is set and where any link leads.
	Grants []string

	record *trust.Record
}

// FindProject reads the jail.toml in dir, or else the one at the top of dir's
// repository. It returns nil if there is neither.
func FindProject(dir string) (*Project, error) {
	file, _, err := findProjectFile(dir)
	if file == "" {
		return nil, err
	}
	return new(Policy).readProject(file, newLoader())
}

// LoadProject is [Policy.Load] for the file that [FindProject] finds, if any.
// Unless the user has approved it, and nothing that it depends on has changed
// since, the error matches [ErrUntrusted]. It does so too if an approved file
// that restricts commands has been removed, or cut off by a new repository.
func (p *Policy) LoadProject(dir string) error {
	file, lost, err := findProjectFile(dir)
	switch {
	case err != nil:
		return err
	case lost != "" && exists(lost):
		return &SetupError{
			What: "cannot use " + lost, Err: untrusted("you approved it, but this folder is no longer in its repository, or is in one of its own"),
			Hint: "choose with --policy " + printable.Shell(lost) + " or --policy /dev/null, or approve a jail.toml here",
		}
	case lost != "":
		return &SetupError{
			What: "cannot use " + lost, Err: untrusted("it is gone since you approved it"),
			Hint: "restore it, or forget it with jail trust --revoke; --policy /dev/null runs without it",
		}
	case file == "":
		return nil
	}
	return p.loadApproved(file)
}

// loadApproved parses nothing that the user has not approved, so a checkout
// cannot have jail open files of its choice, or quote them in an error.
func (p *Policy) loadApproved(file string) error {
	refusal := func(err error) error {
		return &SetupError{What: "cannot use " + file, Err: err, Hint: "jail trust shows what it grants, and approves it; --policy /dev/null runs without it"}
	}
	approved, err := trust.Approved(stateFolder(), file)
	switch {
	case errors.Is(err, trust.ErrUnreadable):
		return refusal(untrusted(err.Error()))
	case err != nil:
		return refusal(err)
	case approved == nil:
		return refusal(untrusted("you have not approved it"))
	}
	var changed error
	l := newLoader()
	l.Vet = func(f policyfile.File) error {
		if !approved.Has(f.Path, f.Data) {
			changed = untrusted(f.Path + " has changed since you approved it")
		}
		return changed
	}
	next := *p
	project, err := next.readProject(file, l)
	if changed != nil {
		return refusal(changed)
	} else if err != nil {
		return err
	}
	if why := project.record.Change(approved); why != "" {
		return refusal(untrusted(why))
	}
	*p = next
	return nil
}

type untrusted string

func (why untrusted) Error() string { return string(why) }

func (untrusted) Unwrap() error { return ErrUntrusted }

// Trust records that the user approves of the project's file as it was read.
func (pr *Project) Trust() error {
	if err := pr.record.Approve(stateFolder()); err != nil {
		return &SetupError{What: "cannot record the approval", Err: err, Hint: stateHint}
	}
	return nil
}

// DistrustProject takes back the approval of the jail.toml that serves dir,
// even if that file is broken or gone.
func DistrustProject(dir string) error {
	file, lost, err := findProjectFile(dir)
	if err != nil {
		return err
	}
	if file = cmp.Or(lost, file); file == "" {
		return refuse("cannot take an approval back", "no jail.toml serves this folder", "run it where you approved the file")
	}
	if err := trust.Revoke(stateFolder(), file); err != nil {
		return &SetupError{What: "cannot take the approval back", Err: err, Hint: stateHint}
	}
	return nil
}

const stateHint = "set XDG_STATE_HOME to a folder that you can write"

func stateFolder() string { return userdirs.State(callerHome()) }

// readProject loads the file, and describes what it read.
func (p *Policy) readProject(file string, l *policyfile.Loader) (*Project, error) {
	l.RegularOnly = true
	if err := p.load(l, func(l *policyfile.Loader) error { return l.LoadFile(file) }); err != nil {
		return nil, err
	}
	dir, record := filepath.Dir(file), trust.New(file)
	project := &Project{Path: file, record: record}
	record.Top = isRepositoryTop(dir)
	var host view.Resolver
	for _, s := range l.Settings {
		grant := "--" + s.Key.Name + " " + printable.Shell(s.Value)
		if s.Key.Name == "setup" {
			grant = "setup: " + printable.Shell(s.Value)
		}
		if s.NamesPath() {
			t := host.Resolve(s.Value)
			if len(t.Links) > 0 {
				record.AddLink(s.Value, t.Path)
			}
			if t.Path != s.Value {
				grant += ", which leads to " + printable.Shell(t.Path)
			}
		}
		if s.Key.Name == "seccomp" || s.Key.Type == policyfile.Program && view.Within(s.Value, dir) {
			if _, err := l.Read(s.Value); err != nil {
				return nil, &SetupError{What: s.Origin + ": cannot read " + s.Value, Err: err, Hint: "name a file that you can read"}
			}
		}
		record.Restricts = record.Restricts || !onlyGrants(s.Key.Name)
		project.Grants = append(project.Grants, grant+" ("+strings.TrimPrefix(s.Origin, dir+"/")+")")
	}
	for _, f := range l.Files {
		record.AddFile(f.Path, f.Data)
	}
	return project, nil
}

// onlyGrants reports whether a command gains nothing when a key is left out.
func onlyGrants(key string) bool {
	return slices.Contains([]string{
		"rw", "dev", "socket", "chdir", "home", "setup", "env", "env-file",
		"allow-net", "publish", "host-port", "secret", "without",
	}, key)
}

// findProjectFile returns the jail.toml that serves dir, if any. A command could
// shed that file's restrictions by making a .git beneath it, so lost is an
// approved one that would have come first, but for that or for being gone.
func findProjectFile(dir string) (file, lost string, err error) {
	if dir, err = fromHere(dir); errors.Is(err, os.ErrNotExist) {
		return "", "", nil // a folder that has been removed holds nothing
	} else if err != nil {
		return "", "", &SetupError{What: "cannot look for a jail.toml", Err: err, Hint: "--policy /dev/null runs without one"}
	}
	dir = new(view.Resolver).Resolve(dir).Path
	state, inRepository := stateFolder(), true
	mayBeLost := exists(filepath.Join(state, "trust"))
	for at := dir; ; at = filepath.Dir(at) {
		name := filepath.Join(at, "jail.toml")
		isTop := inRepository && isRepositoryTop(at)
		if (at == dir || isTop) && exists(name) {
			return name, lost, nil
		}
		// An error must not stop a user who has no state folder to read, and so no approvals.
		if mayBeLost {
			if r, _ := trust.Approved(state, name); r != nil && r.Restricts && (at == dir || r.Top) {
				lost, mayBeLost = name, false
			}
		}
		if inRepository = inRepository && !isTop; at == filepath.Dir(at) {
			return "", lost, nil
		}
	}
}

func isRepositoryTop(dir string) bool { return exists(filepath.Join(dir, ".git")) }

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
