package sandbox

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/mount"
	"github.com/jail/jail/internal/oci"
	"github.com/jail/jail/internal/view"
	"github.com/jail/jail/nsexec"
)

const (
	// runtimeBundle is the folder of config.json in the supervisor's root.
	runtimeBundle = "/.jail/bundle"
	// runtimePatience bounds the start of a container, unless Timeout is shorter.
	runtimePatience = time.Minute
)

// A dialect is what a family of runtimes needs beyond the common command line.
type dialect uint8

const (
	plainRuntime dialect = iota
	crunRuntime
	gVisorRuntime
)

// An ociRuntime is the program that Policy.Runtime names.
type ociRuntime struct {
	view.Target
	dialect dialect
}

func (pl *plan) findRuntime() (ociRuntime, error) {
	name := pl.policy.Runtime
	what, program := "cannot use the runtime "+name, name
	if !strings.Contains(name, "/") {
		var err error
		if program, err = exec.LookPath(name); err != nil {
			return ociRuntime{}, refuse(what, "there is no such program on PATH", "install it, or give --runtime its path")
		}
	}
	r := ociRuntime{Target: pl.locate(program)}
	if r.Err == nil && (!r.Mode.IsRegular() || r.Mode&0o111 == 0) {
		r.Err = fs.ErrPermission
	}
	if r.Err != nil {
		return r, &SetupError{What: what, Err: r.Err, Hint: "--runtime takes the program of an OCI runtime, such as crun or runsc"}
	}
	r.dialect = dialectOf(pl.expand(program))
	return r, nil
}

// dialectOf tells a runtime by its name, or by that of what it is a link to.
func dialectOf(name string) dialect {
	program, _ := exec.LookPath(name) // a missing one is refused by the plan
	target, _ := filepath.EvalSymlinks(program)
	for _, base := range [...]string{path.Base(target), path.Base(name)} {
		switch {
		case strings.HasPrefix(base, "crun"):
			return crunRuntime
		case strings.HasPrefix(base, "runsc"):
			return gVisorRuntime
		}
	}
	return plainRuntime
}

// checkRuntime refuses what cannot hold in a container, and says what differs.
func (pl *plan) checkRuntime() error {
	p := pl.policy
	if p.Runtime == "" {
		return nil
	}
	r, err := pl.findRuntime()
	if err != nil {
		return err
	}
	gVisor := r.dialect == gVisorRuntime
	for _, c := range [...]struct {
		given     bool
		flag, why string
	}{
		{!p.uses(LayerNamespaces), "--without namespaces", "a container is made of them"},
		{!p.uses(LayerProc), "--without proc", "a runtime mounts its own"},
		{p.Explain, "--explain", "jail cannot watch the calls that are made in a container"},
		{gVisor && len(p.Devices) > 0, "--dev", "gVisor has only its own devices"},
		{gVisor && len(p.Sockets) > 0, "--socket", "gVisor can open every socket file of the host's or none"},
		{gVisor && p.PIDs > 0, "--pids", "gVisor's processes are not the host's, which a limit would count"},
	} {
		if c.given {
			return refuse("cannot use "+c.flag+" with the runtime "+p.Runtime, c.why, "leave out one of the two")
		}
	}
	message := "through " + p.Runtime + " there is no Landlock, which the OCI specification lacks: "
	if gVisor {
		message += "gVisor's own kernel stands in for it"
	} else {
		message += "only the mounts stop a write, and named pipes and socket files in visible paths can be reached"
	}
	if !gVisor && p.Network == NetworkHost {
		message += ", and so can the host's abstract sockets"
	}
	if r.dialect != crunRuntime && !pl.host.Root {
		message += "; your uid appears as 0"
	}
	pl.notices = append(pl.notices, Notice{Kind: NoticeWeaker, Subject: string(LayerLandlock), Message: message})
	return nil
}

// addRuntime makes the planned tree the root of a container.
func (pl *plan) addRuntime() error {
	p := pl.policy
	if p.Runtime == "" {
		return nil
	}
	what := "cannot use the runtime " + p.Runtime
	r, err := pl.findRuntime()
	if err != nil {
		return err
	}
	if pl.writable(r.Path) || pl.throughWritableLink(r.Target) {
		return refuse(what, "it is in a writable grant, where a command could replace it", "install it elsewhere")
	}
	self, err := os.Executable()
	if err != nil {
		return &SetupError{What: what, Err: err}
	}
	pl.Mounts = append(pl.Mounts, mount.Entry{Kind: mount.Bind, Path: nsexec.RuntimeInit, Source: pl.view.Resolve(self).Path, Create: true})
	config, err := pl.runtimeConfig(r)
	if err != nil {
		return &SetupError{What: what, Err: err}
	}
	pl.Supervisor = pl.supervisorRoot(r, config)

	command := nsexec.Runtime{
		Command:   nsexec.Command{Args: pl.runtimeArgs(r), Env: []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}, Dir: runtimeBundle},
		OnlyStdio: r.dialect == gVisorRuntime,
		Patience:  runtimePatience,
	}
	if p.Timeout > 0 {
		command.Patience = min(runtimePatience, p.Timeout+timeoutGrace)
	}
	pl.after = append(pl.after, func(s *session) error {
		return explainRuntime(s.jail.StartRuntime(pl.Plan, command))
	})
	return nil
}

// runtimeConfig leaves the network and the limits to the supervisor, in whose
// namespace and cgroup the runtime runs. Nothing of a command is in it.
func (pl *plan) runtimeConfig(r ociRuntime) ([]byte, error) {
	entries := pl.Mounts
	c := pl.container()
	c.Args, c.Env, c.Dir = []string{nsexec.RuntimeInit}, nsexec.StageEnv(), "/"
	if pl.Umask = 0o077; c.Umask != nil {
		pl.Umask = *c.Umask
	}
	c.AsRoot = r.dialect != crunRuntime
	if r.dialect == gVisorRuntime {
		// It makes its own user namespace, and its own /dev and /proc.
		c.OwnUsers = false
		entries = slices.DeleteFunc(slices.Clone(entries), func(e mount.Entry) bool {
			return e.Kind == mount.Device || strings.HasPrefix(e.Path, "/proc/")
		})
	}
	c.Tree = oci.Built(entries, nsexec.RuntimePath, r.dialect == gVisorRuntime)
	var named []string
	spec := c.Spec()
	for _, m := range spec.Mounts {
		named = append(named, m.Destination)
	}
	if err := checkText(nil, named); err != nil {
		return nil, err
	}
	return json.Marshal(spec)
}

func (pl *plan) runtimeArgs(r ociRuntime) []string {
	global, run := []string{r.Path, "--root", "/tmp/state"}, []string{"run", "--preserve-fds", "1"}
	switch r.dialect {
	case crunRuntime:
		global = append(global, "--cgroup-manager=disabled")
	case gVisorRuntime:
		// What gVisor calls the host's network is the supervisor's.
		network := "--network=none"
		if pl.network != nil || pl.policy.Network == NetworkHost {
			network = "--network=host"
		}
		global, run = append(global, "--rootless", "--ignore-cgroups", network), []string{"run"}
	case plainRuntime:
	}
	// gVisor names an abstract socket after the container, maybe on the host's network.
	return slices.Concat(global, run, []string{"--bundle", runtimeBundle, path.Base(temporaryIn(""))})
}

// supervisorRoot shows the runtime the host's system, read-only, and no more.
func (pl *plan) supervisorRoot(r ociRuntime, config []byte) []mount.Entry {
	v := view.New()
	shown, hidden := defaults.System(pl.host)
	for _, e := range append(shown, defaults.Entry{Path: pl.installation(r.Path)}) {
		// crun starts only where it finds cgroups, even if it is to use none.
		if e.Path != "/sys/fs/cgroup" || r.dialect == crunRuntime {
			v.Add(v.Resolve(e.Path), view.Rule{Access: view.ReadOnly})
		}
	}
	for _, e := range hidden {
		v.Add(v.Resolve(e.Path), view.Rule{Access: view.Hidden})
	}
	for _, name := range harmlessDevices {
		v.Add(v.Resolve("/dev/"+name), view.Rule{Access: view.Device})
	}
	v.Put(view.Rule{Path: "/proc", Access: view.Proc})
	v.Put(view.Rule{Path: "/tmp", Access: view.Scratch, Mode: 0o700})
	v.Put(view.Rule{Path: runtimeBundle, Access: view.Scratch, Mode: 0o700})
	v.Put(view.Rule{Path: runtimeBundle + "/config.json", Access: view.Generated, Data: string(config), Mode: 0o600})
	v.Settle()
	return v.Mounts(v.Rules())
}

// explainRuntime words a failure of the runtime, and leaves other errors alone.
func explainRuntime(err error) error {
	failure, ok := errors.AsType[*nsexec.Error](err)
	if !ok || failure.Step != nsexec.StepRuntime {
		return err
	}
	e := stepError(failure)
	e.What, e.Hint = "the runtime "+failure.Path+" failed", "check that it can run a container for your user, or leave out --runtime"
	// Its ENOENT or EACCES must not pass for the command's.
	e.Err = errors.New(e.Err.Error())
	return e
}
