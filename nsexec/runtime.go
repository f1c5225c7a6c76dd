//go:build linux

package nsexec

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jail/jail/internal/mount"
	"golang.org/x/sys/unix"
)

// With an OCI runtime there are two stages. The usual one, here the supervisor,
// builds the jail's tree and starts the runtime, whose processes and state thus
// end with it. The other is the container's first process, and starts commands.
// The runtime passes on its control socket, and a command's own descriptors
// travel over that, so the runtime's output never mixes with the command's.
const (
	// RuntimeRoot is where a supervisor builds the jail's tree.
	RuntimeRoot = "/.jail/root"
	// RuntimeInit is the path at which a container has to run this program.
	RuntimeInit = "/.jail/" + stageName
)

// RuntimePath returns where a supervisor has a path of the jail's. What belongs
// in /dev is kept aside, since a runtime covers that folder before it fills it.
func RuntimePath(name string) string {
	if strings.HasPrefix(name, "/dev/") {
		return "/.jail" + name
	}
	return RuntimeRoot + name
}

// A Runtime is the command that runs a container.
type Runtime struct {
	Command
	// OnlyStdio says that it cannot pass on descriptor 3, so that the control
	// socket has to be its standard input.
	OnlyStdio bool
	// Patience bounds the wait for the container.
	Patience time.Duration
}

// A container is a runtime that a supervisor has started.
type container struct {
	name    string
	runtime *Process
	log     int // the runtime's output
	stage   *Jail
	// dismissed says that the host closed the jail while the runtime was well.
	dismissed atomic.Bool
	failed    atomic.Bool
}

// StartRuntime runs an OCI runtime in a jail that was set up with a plan's
// Supervisor, and waits until its container is ready. Commands then start there.
func (j *Jail) StartRuntime(plan Plan, runtime Runtime) error {
	adopted, err := j.call(&message{op: opAdopted}, nil)
	if err != nil {
		return err
	}
	defer closeFiles(adopted.files)
	c, err := j.startContainer(runtime)
	if err != nil {
		return err
	}
	j.container.Store(c)
	go func() {
		// A container can outlive its runtime, and a runtime its container.
		select {
		case <-c.runtime.Done():
		case <-c.stage.ended:
		}
		c.failed.Store(!c.dismissed.Load())
		_, _ = j.Close() // the caller's own Close reports the error
	}()
	overdue := time.AfterFunc(runtime.Patience, func() { _, _ = j.Close() })
	err = c.stage.SetUp(Plan{Filters: plan.Filters, LastFilter: plan.LastFilter, ScratchSize: plan.ScratchSize, Umask: plan.Umask}, adopted.files)
	if !overdue.Stop() {
		return &Error{Step: StepRuntime, Path: c.name, Detail: "it started no container within " + runtime.Patience.String()}
	}
	return err
}

func (j *Jail) startContainer(runtime Runtime) (*container, error) {
	c := &container{name: runtime.Args[0]}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, failed(StepRuntime, c.name, err)
	}
	defer release(pair[1])
	if c.log, err = unix.MemfdCreate(stageName, unix.MFD_CLOEXEC); err != nil {
		release(pair[0])
		return nil, failed(StepRuntime, c.name, err)
	}
	if runtime.Files = []int{NoFile, c.log, c.log, controlFD: pair[1]}; runtime.OnlyStdio {
		runtime.Files = []int{pair[1], c.log, c.log}
	}
	if c.runtime, err = j.Spawn(runtime.Command); err != nil {
		closeFiles([]int{pair[0], c.log})
		if e, ok := errors.AsType[*Error](err); ok && e.Step == StepExec {
			e.Step = StepRuntime
		}
		return nil, err
	}
	c.stage = newJail(0, pair[0], c.log, c)
	return c, nil
}

// commands returns the jail whose stage starts the commands.
func (j *Jail) commands() *Jail {
	if c := j.container.Load(); c != nil {
		return c.stage
	}
	return j
}

// dismiss notes that the supervisor is about to kill the container.
func (c *container) dismiss() {
	if c != nil && !c.failed.Load() {
		c.dismissed.Store(true)
	}
}

// release closes the descriptors of a container whose supervisor has ended.
func (c *container) release() {
	if c == nil {
		return
	}
	<-c.stage.ended
	c.stage.open.Lock()
	defer c.stage.open.Unlock()
	closeFiles([]int{c.stage.control.fd, c.log})
	c.stage.control.fd = NoFile
}

// lastWords says why the container's stage has hung up. The status of a command
// comes only from that stage, so no failure of the runtime's can pass for one.
func (c *container) lastWords() error {
	if c.dismissed.Load() {
		return ErrClosed
	}
	why := "its container has ended"
	select {
	case <-c.runtime.Done():
		switch exit, err := c.runtime.Wait(); {
		case err != nil:
			return err // the supervisor has ended
		case exit.Status.Signaled():
			why = "it was ended by " + unix.SignalName(exit.Status.Signal())
		default:
			why = "it ended with status " + strconv.Itoa(exit.Status.ExitStatus())
		}
	case <-time.After(2 * time.Second):
	}
	buf := make([]byte, 1024)
	if n, _ := unix.Pread(c.log, buf, 0); n > 0 {
		lines := strings.Split(strings.TrimSpace(string(buf[:n])), "\n")
		why += ": " + strings.Join(lines[:min(len(lines), 3)], " | ")
	}
	return &Error{Step: StepRuntime, Path: c.name, Detail: why}
}

// supervise is setUp for a stage that starts a runtime. Filters and an empty
// bounding set would keep that from making its namespaces.
func (s *stage) supervise(plan Plan, files []int) (err error) {
	if s.plan = plan; plan.Survey != "" {
		s.plan.Survey = RuntimeRoot + plan.Survey
	}
	if s.adopted, err = adopt(files, true); err != nil {
		return err
	}
	if err := s.makeTemporary(); err != nil {
		return err
	}
	if err := buildRoot(slices.Concat(plan.Supervisor, beneathRuntimeRoot(plan.Mounts)), plan.ScratchSize); err != nil {
		if e, ok := errors.AsType[*Error](err); ok {
			e.Path = strings.TrimPrefix(e.Path, RuntimeRoot)
		}
		return err
	}
	// gVisor mounts its root again without these, which a nested namespace may not.
	// That tmpfs holds nothing but mount points, links and jail's own files.
	relaxed := unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if err := unix.MountSetattr(unix.AT_FDCWD, RuntimeRoot, 0, &relaxed); err != nil {
		return failed(StepRoot, "", err)
	}
	return failed(StepPrivileges, "", errors.Join(<-s.confined.begin(dropCapabilities), dropCapabilities()))
}

// beneathRuntimeRoot moves a jail's mounts, less those that the runtime makes.
func beneathRuntimeRoot(mounts []mount.Entry) []mount.Entry {
	moved := []mount.Entry{
		{Kind: mount.Folder, Path: RuntimeRoot, Mode: 0o755, Create: true},
		{Kind: mount.Folder, Path: RuntimeRoot + "/dev/shm", Mode: 0o755, Create: true}, // gVisor wants the mount point
	}
	for _, m := range mounts {
		if strings.HasPrefix(m.Path, "/proc/") {
			continue
		}
		if m.Kind == mount.Proc || m.Kind == mount.Terminals {
			m.Kind, m.Mode, m.Writable = mount.Folder, 0o555, false
		}
		m.Path = RuntimePath(m.Path)
		for i := range m.Pins {
			m.Pins[i] = RuntimePath(m.Pins[i])
		}
		moved = append(moved, m)
	}
	return moved
}

// handOverAdopted gives the host the descriptors that came with the plan.
func (s *stage) handOverAdopted(request *message) {
	files, spent := s.takeAdopted()
	s.reply(request, &message{files: files}, nil)
	closeFiles(spent)
}

// containedControl returns the control socket of a container's stage, and ends
// the program if the runtime has not confined it as a configuration demands.
func containedControl() int {
	sets, err := capabilities()
	if err != nil || os.Getpid() != 1 || sets[0].Permitted|sets[1].Permitted != 0 {
		_, _ = os.Stderr.WriteString("its container has capabilities, or no PID namespace\n")
		unix.Exit(1)
	}
	var st unix.Stat_t
	if unix.Fstat(0, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFSOCK {
		return 0
	}
	return controlFD
}
