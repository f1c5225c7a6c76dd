// Package policyfile reads policy files: TOML whose keys are the long flags' names.
package policyfile

// Version is the newest version of the format.
const Version = 1

// A Key is something that a policy file can set.
type Key struct {
	Name string
	Type Type
	// List says that it takes several values, or one in place of a list of one.
	List bool
}

// Type says what a key's values are.
type Type uint8

// The types.
const (
	Text Type = iota
	// Path is text that is relative to the file, and may start with ~.
	Path
	// Glob is a Path, unless it starts with **.
	Glob
	// Program is a Path if it has a slash.
	Program
	// Number is a number, or text such as "2M" or "8080:80".
	Number
	Boolean
)

// Keys are all the keys.
var Keys = [...]Key{
	{"version", Number, false}, {"extends", Text, true}, {"setup", Text, true},

	{"rw", Path, true}, {"ro", Path, true}, {"hide", Glob, true}, {"chdir", Path, false},
	{"home", Path, false}, {"dev", Path, true}, {"socket", Path, true}, {"rootfs", Path, false},

	{"env", Text, true}, {"env-file", Path, true},

	{"net", Text, false}, {"allow-net", Text, true}, {"deny-net", Text, true},
	{"publish", Number, true}, {"host-port", Number, true}, {"secret", Text, true},

	{"timeout", Number, false}, {"memory", Number, false}, {"cpus", Number, false}, {"pids", Number, false},
	{"scratch-size", Number, false}, {"max-output", Number, false},
	{"max-parallel", Number, false}, {"max-tokens", Number, false},

	{"worktree", Text, false}, {"draft", Text, false},

	{"seccomp", Path, false}, {"without", Text, true}, {"runtime", Program, false},

	{"audit", Path, false}, {"explain", Boolean, false},
}
