package sandbox

import (
	"slices"
	"strings"

	"github.com/jail/jail/internal/view"
)

// writable reports whether a command can, or could in an earlier run, write a
// path of the host's that is free of links.
func (pl *plan) writable(name string) bool {
	return pl.keptHome != "" && view.Within(name, pl.keptHome) || pl.writableTop(name) != ""
}

// writableTop returns the innermost writable grant that holds a path, or "".
func (pl *plan) writableTop(name string) string {
	for ; len(name) > 1; name = name[:strings.LastIndexByte(name, '/')] {
		if pl.writableTops[name] {
			return name
		}
	}
	return ""
}

func (pl *plan) throughWritableLink(t view.Target) bool {
	return slices.ContainsFunc(t.Links, func(link view.Link) bool { return pl.writable(link.Path) })
}

// couldWrite reports whether a command could have chosen what is at a path.
func (pl *plan) couldWrite(name string) bool {
	t := pl.view.Resolve(name)
	return pl.writable(t.Path) || pl.throughWritableLink(t)
}

// inProject reports whether a path is in a writable grant other than the home.
func (pl *plan) inProject(name string) bool {
	top := pl.writableTop(name)
	return top != "" && !view.Within(pl.realHome, top)
}
