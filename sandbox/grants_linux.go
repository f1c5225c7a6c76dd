package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/printable"
	"github.com/jail/jail/internal/view"
	"golang.org/x/sys/unix"
)

// A grant is a path that the user has named.
type grant struct {
	view.Target
	spelled string
	access  view.Access
	// kept marks the worktree that jail keeps in its own folder.
	kept bool
	// names are the entries of a folder.
	names []string
}

func (pl *plan) addGrants() error {
	p := pl.policy
	for _, kind := range [...]struct {
		access view.Access
		flag   string
		paths  []string
	}{
		{view.Writable, "--rw", p.ReadWrite}, {view.ReadOnly, "--ro", p.ReadOnly},
		{view.Device, "--dev", p.Devices}, {view.Socket, "--socket", p.Sockets},
	} {
		for _, name := range kind.paths {
			g := grant{Target: pl.locate(name), spelled: name, access: kind.access}
			if err := pl.checkGrant(&g, kind.flag); err != nil {
				return inFile(p.origins[setting{kind.flag[2:], name}], err)
			}
			pl.grant(g, view.Rule{Rank: view.Explicit, Reason: p.reason(kind.flag[2:], name)})
		}
	}
	// In a writable grant, a command could swap a named path for a link, and so
	// choose what the same flags grant next time.
	for _, g := range pl.grants {
		pl.view.Anchor(g.Target)
		if what := pl.plantedWayTo(g.Target); what != "" {
			return refuse("cannot grant "+g.spelled, "a link in a writable grant leads it to "+g.Path+" ("+what+")",
				"if you mean that, name "+printable.Shell(g.Path)+" itself")
		}
	}
	if pl.keptHome == "" {
		return nil
	}
	home := pl.locate(pl.policy.Home)
	if pl.view.Anchor(home); pl.throughWritableLink(home) && pl.writableTop(home.Path) == "" {
		return refuse("cannot keep the home in "+pl.policy.Home, "a link in a writable grant leads it to "+home.Path,
			"if you mean that, name "+printable.Shell(home.Path)+" itself")
	}
	return nil
}

// plantedWayTo says what is at stake, if a link that an earlier run could have
// planted leads to something that nobody links into a project.
func (pl *plan) plantedWayTo(t view.Target) string {
	if !pl.throughWritableLink(t) {
		return ""
	}
	what, isCredential := defaults.IsCredential(pl.host, t.Path)
	switch {
	case isCredential:
		return what
	case view.Within(pl.realHome, t.Path):
		return "the home"
	case strings.HasPrefix(t.Path, pl.realHome+"/.") && !pl.writable(t.Path):
		return "your settings"
	}
	return ""
}

// grant adds a grant that has been checked, with the rule that shows it.
func (pl *plan) grant(g grant, r view.Rule) {
	g.kept = r.Rank == view.Fixed && r.Layer == ""
	pl.grants, r.Access = append(pl.grants, g), g.access
	pl.view.Add(g.Target, r)
	if g.access == view.Writable {
		pl.writableTops[g.Path] = true
	}
}

func (pl *plan) checkGrant(g *grant, flag string) (err error) {
	what, word := "cannot grant "+g.spelled, printable.Shell(g.spelled)
	isDevice, isSocket := g.Mode&fs.ModeDevice != 0, g.Mode&fs.ModeSocket != 0
	inDev := view.Within(g.Path, "/dev") && !view.Within(g.Path, "/dev/shm")
	switch {
	case g.Missing():
		return &SetupError{What: what, Err: g.Err, Hint: flag + " takes a path that exists; check the spelling, or make it first"}
	case g.Err != nil:
		return &SetupError{What: what, Err: g.Err, Hint: flag + " takes a path that you can reach"}
	case g.Path == "/" || g.Path == "/dev" || view.Within(g.Path, "/proc") || g.Path == "/dev/pts":
		return refuse(what, "the jail has a "+g.Path+" of its own", "name the folders or devices that the command needs")
	case g.access == view.Device && !isDevice && !inDev:
		return refuse(what, "it is not a device", "use --rw "+word+" or --ro "+word)
	case g.access == view.Socket && !isSocket:
		return refuse(what, "it is not a socket", "use --rw "+word+" or --ro "+word)
	case g.access != view.Socket && isSocket:
		return refuse(what, "it is a socket", "use --socket "+word)
	case g.access != view.Device && (isDevice || inDev && !isSocket):
		return refuse(what, "it is a device, or a folder of them", "use --dev "+word)
	case g.access == view.Writable && view.Within(g.Path, "/sys"):
		return refuse(what, "writing there reconfigures the kernel", "use --ro "+word)
	case g.access == view.Writable:
		if err := pl.checkWritable(g.Path); err != nil {
			return &SetupError{What: "cannot grant writing to " + g.spelled, Err: err, Hint: "use --ro " + word + ", or run jail as its owner"}
		}
	}
	if g.Mode.IsDir() && g.access != view.Device {
		if g.names, err = listFolder(g.Path + "/."); err != nil { // the dot asks that it can be searched too
			return &SetupError{What: what, Err: errors.Unwrap(err), Hint: flag + " takes a folder that you can read"}
		}
	}
	return nil
}

func (pl *plan) checkWritable(name string) error {
	if err := unix.Access(name, unix.W_OK); err != nil || !pl.host.Root {
		return err
	}
	var st unix.Stat_t
	if err := unix.Stat(name, &st); err != nil {
		return err
	}
	if st.Uid != 0 && st.Mode&0o002 == 0 && (int(st.Gid) != os.Getgid() || st.Mode&0o020 == 0) {
		return errors.New("it belongs to another user, and in a jail root has no power over their files")
	}
	return nil
}
