package main

import "slices"

// A flag is one option of the command line.
type flag struct {
	name string
	// value names what it takes, and is empty for a switch. Completion goes by
	// that name: see [completeValue].
	value string
	group group
	help  string
	// set records a flag that does not shape the policy.
	set func(in *invocation, value string)
}

// A group is a heading under which flags are listed.
type group string

const (
	groupFiles       group = "Files"
	groupEnvironment group = "Environment"
	groupNetwork     group = "Network"
	groupLimits      group = "Limits"
	groupReview      group = "Review"
	groupPolicy      group = "Policy"
	groupOutput      group = "Output"
)

// policyFlags are those of every verb that takes a policy.
var policyFlags = [...]flag{
	{"rw", "PATH", groupFiles, "let the command change PATH", nil},
	{"ro", "PATH", groupFiles, "let it read and run PATH", nil},
	{"hide", "PATH-OR-GLOB", groupFiles, "make what matches appear empty", nil},
	{"chdir", "DIR", groupFiles, "start in DIR", nil},
	{"home", "DIR", groupFiles, "use DIR as the home, and keep it", nil},
	{"dev", "PATH", groupFiles, "let it use a device", nil},
	{"socket", "PATH", groupFiles, "let it connect to a socket file", nil},
	{"rootfs", "DIR", groupFiles, "use an unpacked image as the system, in place of the host's", nil},

	{"env", "NAME[=VALUE]", groupEnvironment, "pass a variable on, or set it", nil},
	{"env-file", "FILE", groupEnvironment, "set the variables of a dotenv file", nil},

	{"net", "none|host", groupNetwork, "only its own loopback (the default), or the host's network", nil},
	{"allow-net", "HOST[:PORT]", groupNetwork, "let it connect to a name, *.domain, address, range or @preset", nil},
	{"deny-net", "HOST", groupNetwork, "refuse a host, whatever allows it", nil},
	{"publish", "[HOSTPORT:]PORT", groupNetwork, "make a server inside reachable on the host's loopback", nil},
	{"host-port", "PORT", groupNetwork, "let it reach a server on the host's loopback", nil},
	{"secret", "NAME@HOST", groupNetwork, "use a variable in requests to HOST, without showing it inside", nil},

	{"timeout", "DURATION", groupLimits, "end the command after this long, with status 124", nil},
	{"memory", "SIZE", groupLimits, "bound the jail's memory", nil},
	{"cpus", "N", groupLimits, "bound it to N processors' worth of time", nil},
	{"pids", "N", groupLimits, "bound its processes and threads", nil},
	{"scratch-size", "SIZE", groupLimits, "bound /tmp and the scratch home", nil},
	{"max-output", "SIZE", groupLimits, "kill a command that prints more", nil},
	{"max-parallel", "N", groupLimits, "wait for one of your N slots", nil},
	{"max-tokens", "N", groupLimits, "bound the model tokens used at the hosts of --secret", nil},

	{"worktree", "NAME", groupReview, "work in a git worktree on the branch jail/NAME", nil},
	{"draft", "NAME", groupReview, "keep the changes to the first --rw folder apart, for review", nil},

	{"policy", "FILE", groupPolicy, "start from a policy file, in place of the project's jail.toml", nil},
	{"profile", "NAME", groupPolicy, "start from one of your profiles, or claude or codex", nil},
	{"seccomp", "FILE", groupPolicy, "add a system call filter, as JSON or compiled BPF", nil},
	{"without", "LAYER", groupPolicy, "run without namespaces, proc, landlock, seccomp, overlay or cgroup", nil},
	{"runtime", "PROGRAM", groupPolicy, "run through an OCI runtime, such as crun or runsc", nil},

	{"explain", "", groupOutput, "end with what was denied, and the flags that allow it", nil},
	{"audit", "FILE", groupOutput, "append what happens to a log, as JSON Lines", nil},
}

// Flags that several verbs take.
var (
	reportFlag = flag{"report", "FILE", groupOutput, "record how the run ended, as JSON", func(in *invocation, file string) { in.report = file }}
	quietFlag  = flag{"quiet", "", groupOutput, "print only errors and warnings about safety", func(in *invocation, _ string) { in.quiet = true }}
	jsonFlag   = flag{"json", "", groupOutput, "print JSON", func(in *invocation, _ string) { in.json = true }}
)

// accepted returns the flags that a verb takes.
func (v verb) accepted() []flag {
	if v.policy {
		return slices.Concat(policyFlags[:], v.flags)
	}
	return v.flags
}

// flagSpelled returns the zero flag if the verb takes no such one.
func (v verb) flagSpelled(word string) flag {
	accepted := v.accepted()
	if i := slices.IndexFunc(accepted, func(f flag) bool { return "--"+f.name == word }); i >= 0 {
		return accepted[i]
	}
	return flag{}
}
