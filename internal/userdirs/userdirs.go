// Package userdirs says where jail keeps a user's files.
package userdirs

import (
	"os"
	"path"
	"slices"
)

// Config returns the folder of profiles.
func Config(home string) string { return under("XDG_CONFIG_HOME", home+"/.config") }

// State returns the folder of kept work, trust records and warm jails' sockets.
func State(home string) string { return under("XDG_STATE_HOME", home+"/.local/state") }

// All returns both, and where they would be in a shell without the variables.
func All(home string) []string {
	dirs := []string{Config(home), path.Join(home, ".config/jail"), State(home), path.Join(home, ".local/state/jail")}
	return slices.Compact(dirs)
}

func under(variable, fallback string) string {
	base := os.Getenv(variable)
	if !path.IsAbs(base) { // as the XDG specification asks
		base = fallback
	}
	return path.Join(base, "jail")
}
