package sandbox

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/jail/jail/internal/terminal"
	"github.com/jail/jail/internal/textfile"
	"github.com/jail/jail/landlock"
	"github.com/jail/jail/seccomp"
	"golang.org/x/sys/unix"
)

// chooseFilters picks the built-in filter, and those that stand in for what a
// namespace or a newer Landlock would do.
func (pl *plan) chooseFilters() error {
	p := pl.policy
	if p.Seccomp != "" {
		var err error
		if pl.LastFilter, err = loadFilter(p.Seccomp); err != nil {
			return err
		}
	}
	if !p.uses(LayerSeccomp) {
		return nil
	}
	if seccomp.Default.Program() == "" {
		return &UnsupportedError{
			Cause: "no-filter", Layer: LayerSeccomp,
			Reason: "there is no built-in seccomp filter for " + runtime.GOARCH,
			Fix:    "use amd64 or arm64, or run with less: --without seccomp",
		}
	}
	bare := !p.uses(LayerNamespaces)
	for _, choice := range [...]struct {
		filter seccomp.Filter
		needed bool
	}{
		{seccomp.Default, true},
		{seccomp.NoAsyncSignals, pl.landlockABI < landlock.ScopeABI && pl.reachesTerminal()},
		{seccomp.NoForeignLimits, bare || pl.launch.staysOpen},
		{seccomp.NoInternet, bare && p.Network != NetworkHost},
		{seccomp.NoSharedIPC, bare},
		{seccomp.NoLocalSockets, bare && pl.landlockABI < landlock.SocketABI},
	} {
		if !choice.needed {
			continue
		}
		if choice.filter == seccomp.NoLocalSockets && len(p.Sockets) > 0 {
			return refuse("cannot grant the socket "+p.Sockets[0], "without namespaces, this kernel cannot tell it from the host's others", "leave out --socket, or --without namespaces")
		}
		pl.Filters = append(pl.Filters, choice.filter.Program())
	}
	return nil
}

// reachesTerminal reports whether a command may get hold of a terminal of the
// host's. It need not be the controlling one to signal its foreground group.
func (pl *plan) reachesTerminal() bool {
	return pl.launch.terminal || len(pl.policy.Devices) > 0 || slices.ContainsFunc(pl.launch.files, terminal.Is)
}

// loadFilter reads the user's filter, compiling it if it is JSON.
func loadFilter(name string) (seccomp.Program, error) {
	what := "cannot use the seccomp profile " + name
	data, err := textfile.Read(name)
	if err != nil {
		return "", &SetupError{What: what, Err: err, Hint: "give --seccomp a JSON profile or compiled BPF"}
	}
	if text := bytes.TrimLeft(data, "\ufeff \t\r\n"); bytes.HasPrefix(text, []byte("{")) {
		if data, err = compileFilter(what, text); err != nil {
			return "", err
		}
	}
	program, err := seccomp.Parse(data)
	if err != nil {
		return "", &SetupError{What: what, Err: err, Hint: "give --seccomp a JSON profile or compiled BPF"}
	}
	return program, checkStartable(what, program)
}

func compileFilter(what string, profile []byte) ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, &SetupError{What: what, Err: err}
	}
	compiler := exec.Command(path.Dir(self)+"/jail-seccomp", "-") //nolint:noctx // it takes milliseconds
	compiler.Stdin, compiler.Env = bytes.NewReader(profile), []string{}
	program, err := compiler.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		line, _, _ := strings.Cut(string(exit.Stderr), "\n")
		return nil, refuse(what, strings.TrimPrefix(line, "jail-seccomp: standard input: "), "it takes the seccomp object of an OCI configuration, or Docker's format")
	}
	if err != nil {
		return nil, refuse(what, "JSON needs the compiler "+compiler.Path+", which cannot be run",
			"install libseccomp-dev, and in jail's source run: go build -tags libseccomp -o "+compiler.Path+" ./cmd/jail-seccomp")
	}
	return program, nil
}

// checkStartable refuses a filter under which the thread that starts commands
// would hang or die with no word of why.
func checkStartable(what string, program seccomp.Program) error {
	const spawn = unix.CLONE_VM | unix.CLONE_VFORK | uint64(unix.SIGCHLD)
	for _, call := range [...]struct {
		name   string
		number int
		arg    uint64
	}{
		{"futex", unix.SYS_FUTEX, 0}, {"clone", unix.SYS_CLONE, spawn}, {"execve", unix.SYS_EXECVE, 0},
		{"pipe2", unix.SYS_PIPE2, 0}, {"read", unix.SYS_READ, 0}, {"write", unix.SYS_WRITE, 0},
		{"close", unix.SYS_CLOSE, 0}, {"sendmsg", unix.SYS_SENDMSG, 0}, {"mmap", unix.SYS_MMAP, 0},
		{"rt_sigprocmask", unix.SYS_RT_SIGPROCMASK, 0}, {"rt_sigreturn", unix.SYS_RT_SIGRETURN, 0},
		{"exit_group", unix.SYS_EXIT_GROUP, 0},
	} {
		if !program.Allows(call.number, call.arg) {
			return refuse(what, "it refuses "+call.name+", which starting a command takes", "allow "+call.name+" in the profile")
		}
	}
	return nil
}
