package sandbox

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/jail/jail/internal/policyfile"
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
func FindProject(dir string) (*Project, error) { return new(Policy).readProject(dir) }

// LoadProject is [Policy.Load] for the file that [FindProject] finds, if any.
// Unless the user has approved it, and nothing that it depends on has changed
// since, the error matches [ErrUntrusted].
func (p *Policy) LoadProject(dir string) error {
	next := *p
	project, err := next.readProject(dir)
	if project == nil {
		return err
	}
	why, err := project.record.Check(userdirs.State(callerHome()))
	if err == nil && why != "" {
		err = untrusted(why)
	}
	if err != nil {
		return &SetupError{What: "cannot use " + project.Path, Err: err, Hint: "jail trust shows what it grants, and approves it; --policy /dev/null runs without it"}
	}
	*p = next
	return nil
}

type untrusted string

func (why untrusted) Error() string { return string(why) }

func (untrusted) Unwrap() error { return ErrUntrusted }

// Trust records that the user approves of the project's file as it was read.
func (pr *Project) Trust() error { return pr.record.Approve(userdirs.State(callerHome())) }

// Distrust takes that back.
func (pr *Project) Distrust() error { return pr.record.Revoke(userdirs.State(callerHome())) }

// readProject loads the file with no regard to trust, and describes what it read.
func (p *Policy) readProject(dir string) (*Project, error) {
	file := findProjectFile(dir)
	if file == "" {
		return nil, nil
	}
	l := newLoader()
	l.RegularOnly = true
	if err := p.load(l, func(l *policyfile.Loader) error { return l.LoadFile(file) }); err != nil {
		return nil, err
	}
	project := &Project{Path: file, record: trust.New(file)}
	var host view.Resolver
	for _, s := range l.Settings {
		grant := "--" + s.Key.Name + " " + s.Value
		if s.Key.Name == "setup" {
			grant = "setup: " + s.Value
		}
		if s.Key.Type == policyfile.Path || s.Key.Type == policyfile.Program && filepath.IsAbs(s.Value) {
			if t := host.Resolve(s.Value); len(t.Links) > 0 {
				project.record.AddLink(s.Value, t.Path)
				grant += ", which leads to " + t.Path
			}
		}
		if s.Key.Name == "seccomp" || s.Key.Type == policyfile.Program && view.Within(s.Value, filepath.Dir(file)) {
			if _, err := l.Read(s.Value); err != nil {
				return nil, &SetupError{What: s.Origin + ": cannot read " + s.Value, Err: err}
			}
		}
		project.Grants = append(project.Grants, grant+" ("+s.Origin+")")
	}
	for _, f := range l.Files {
		project.record.AddFile(f.Path, f.Data)
	}
	return project, nil
}

func findProjectFile(dir string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "" // a folder that has been removed holds nothing
	}
	dir = new(view.Resolver).Resolve(dir).Path
	for top := dir; ; top = filepath.Dir(top) {
		isTop := exists(filepath.Join(top, ".git"))
		if file := filepath.Join(top, "jail.toml"); (top == dir || isTop) && exists(file) {
			return file
		}
		if isTop || top == filepath.Dir(top) {
			return ""
		}
	}
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
