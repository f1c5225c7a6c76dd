package sandbox

import (
	"os"
	"slices"
	"strconv"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/terminal"
	"github.com/jail/jail/internal/view"
	"golang.org/x/sys/unix"
)

var harmlessDevices = [...]string{"null", "zero", "full", "random", "urandom", "tty"}

// addSystem adds what every jail has, whatever is granted.
func (pl *plan) addSystem() error {
	shown, hidden := defaults.System(pl.host)
	if pl.image != nil {
		shown = slices.DeleteFunc(shown, func(e defaults.Entry) bool { return !view.Within(e.Path, "/sys") })
		pl.addImageNames()
	}
	pl.offer(view.ReadOnly, shown)
	pl.addDefaults(view.Hidden, hidden...)
	for _, name := range harmlessDevices {
		pl.addDefaults(view.Device, defaults.Entry{Path: "/dev/" + name, Reason: "a harmless device"})
	}
	if !pl.policy.uses(LayerProc) {
		pl.view.Put(view.Rule{Path: "/proc", Access: view.ReadOnly, Folder: true, Reason: "the host's, for want of a fresh one"})
	}
	if !pl.policy.uses(LayerNamespaces) {
		return nil
	}
	pl.addTerminals()
	pl.addAccount()
	pl.copyRootOwned()
	return pl.addProc()
}

func (pl *plan) addTerminals() {
	pl.view.Put(view.Rule{Path: "/dev/pts", Access: view.Terminals, Reason: "the jail's own terminals"})
	for _, link := range [...]view.Link{
		{Path: "/dev/ptmx", To: "pts/ptmx"}, {Path: "/dev/fd", To: "/proc/self/fd"},
		{Path: "/dev/stdin", To: "/proc/self/fd/0"}, {Path: "/dev/stdout", To: "/proc/self/fd/1"}, {Path: "/dev/stderr", To: "/proc/self/fd/2"},
	} {
		pl.view.Put(view.Rule{Path: link.Path, Access: view.Alias, Source: link.To})
	}
	// The caller's terminal needs some name in /dev, or ttyname(3) fails.
	i := slices.IndexFunc(pl.launch.files, terminal.Is)
	if i < 0 {
		return
	}
	var held, named unix.Stat_t
	name, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(pl.launch.files[i]))
	if err != nil || unix.Fstat(pl.launch.files[i], &held) != nil || unix.Lstat(name, &named) != nil {
		return
	}
	const aliasMajor = 5                                                                               // /dev/tty, and /dev/ptmx, which would make terminals on the host
	if held.Dev == named.Dev && held.Ino == named.Ino && unix.Major(uint64(held.Rdev)) != aliasMajor { //nolint:unconvert // narrower on some architectures
		pl.view.Put(view.Rule{Path: "/dev/console", Access: view.Device, Source: name, Reason: "your terminal"})
	}
}

// copyRootOwned serves ssh, which refuses to include a file unless root or the
// user owns it. In a user namespace root's files seem to be nobody's.
func (pl *plan) copyRootOwned() {
	const dir = "/etc/ssh/ssh_config.d"
	if pl.host.Root || pl.image != nil || pl.launch.exported {
		return
	}
	names, _ := listFolder(dir) // what the user cannot read, ssh cannot either
	for _, name := range names {
		if data, err := os.ReadFile(dir + "/" + name); err == nil {
			pl.replace(dir+"/"+name, string(data), "a copy that ssh accepts")
		}
	}
}

// addProc adds a fresh /proc. Much of it is the whole machine's, and asks only
// for the owner's uid, so for root that part has to be guarded.
func (pl *plan) addProc() error {
	fresh := pl.policy.uses(LayerProc)
	if fresh {
		pl.view.Put(view.Rule{Path: "/proc", Access: view.Proc, Reason: "the jail's own processes"})
	}
	pl.addDefaults(view.Hidden, defaults.Entry{Path: "/proc/keys", Reason: "names of your keys in the kernel"})
	if !pl.host.Root {
		return nil
	}
	names, err := listMachineProc()
	if err != nil || !slices.Contains(names, "sys") {
		return refuse("cannot guard /proc against root", "the host's /proc does not list the kernel's files", "run jail as an ordinary user")
	}
	for _, name := range names {
		switch t := pl.view.Resolve("/proc/" + name); {
		case len(t.Links) > 0:
		case t.Mode&0o004 == 0:
			pl.view.Add(t, view.Rule{Access: view.Hidden, Reason: "the kernel's, for root only"})
		default:
			pl.view.Add(t, view.Rule{Access: view.Protected, Reason: "the whole machine's"})
		}
	}
	return nil
}

// listMachineProc returns the names in /proc that belong to no process. They
// come first, so the processes need not be listed.
func listMachineProc() (names []string, err error) {
	f, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	for {
		batch, err := f.Readdirnames(64)
		if err != nil {
			return nil, err
		}
		for _, name := range batch {
			if name[0] >= '0' && name[0] <= '9' {
				return names, nil
			}
			if name != "self" && name != "thread-self" && name != "net" && name != "mounts" {
				names = append(names, name)
			}
		}
	}
}
