// Package seccomp holds jail's system call filters and installs them.
//
// A thread that has set no_new_privs confines itself, and whatever it starts,
// with:
//
//	err := seccomp.Default.Program().Install()
//
// Each [Filter] is written as an OCI profile. libseccomp compiles it when the
// package is generated and the result is embedded, so a launch needs no cgo
// and compiles nothing.
package seccomp

import "github.com/opencontainers/runtime-spec/specs-go"

//go:generate go run -tags libseccomp ../cmd/jail-seccomp -builtin bpf

// A Filter names a built-in filter. Each one covers the 64-bit ABI and its
// 32-bit companion, and kills a process that uses any other, such as x32.
type Filter string

// Default is an allowlist. The others allow all that they do not mention and
// are meant to be installed on top of it. The kernel runs every filter and
// obeys the strictest.
const (
	// Default allows what ordinary programs do. A call that it refuses fails
	// with EPERM, and one that it does not know with ENOSYS.
	Default Filter = "default"

	// NoAsyncSignals refuses to turn on signal-driven I/O, which on a shared
	// terminal sends SIGIO to the foreground process group. It stands in for
	// Landlock's signal scope.
	NoAsyncSignals Filter = "no-async-signals"

	// NoForeignLimits lets a process set no resource limits but its own. It
	// guards a first process that other commands depend on, or host processes
	// that can be seen.
	NoForeignLimits Filter = "no-foreign-limits"

	// NoInternet refuses IPv4 and IPv6 sockets. It stands in for a network
	// namespace.
	NoInternet Filter = "no-internet"

	// NoLocalSockets refuses every Unix socket that could be pointed at an
	// address. Stream and seqpacket pairs still work.
	NoLocalSockets Filter = "no-local-sockets"

	// NoSharedIPC refuses System V IPC and POSIX message queues. It stands in
	// for an IPC namespace.
	NoSharedIPC Filter = "no-shared-ipc"
)

// Filters returns every built-in filter.
func Filters() []Filter {
	return []Filter{Default, NoAsyncSignals, NoForeignLimits, NoInternet, NoLocalSockets, NoSharedIPC}
}

// Profile returns the source of f for goarch, which is "amd64" or "arm64". The
// rules also name calls that only other ABIs have; compilers skip those. The
// profile is empty if f is not one of [Filters].
func (f Filter) Profile(goarch string) specs.LinuxSeccomp {
	profile := specs.LinuxSeccomp{DefaultAction: specs.ActAllow}
	switch f {
	case Default:
		profile.DefaultAction = specs.ActErrno
		profile.DefaultErrnoRet = new(uint(enosys))
		profile.Syscalls = defaultRules()
	case NoAsyncSignals:
		profile.Syscalls = noAsyncSignalsRules()
	case NoForeignLimits:
		profile.Syscalls = noForeignLimitsRules()
	case NoInternet:
		profile.Syscalls = noInternetRules()
	case NoLocalSockets:
		profile.Syscalls = noLocalSocketsRules()
	case NoSharedIPC:
		profile.Syscalls = noSharedIPCRules()
	default:
		return specs.LinuxSeccomp{}
	}
	switch goarch {
	case "amd64":
		profile.Architectures = []specs.Arch{specs.ArchX86_64, specs.ArchX86}
	case "arm64":
		profile.Architectures = []specs.Arch{specs.ArchAARCH64, specs.ArchARM}
	}
	return profile
}

// Program returns f compiled for this machine. It is empty on architectures
// other than amd64 and arm64.
func (f Filter) Program() Program {
	switch f {
	case Default:
		return Program(defaultBPF)
	case NoAsyncSignals:
		return Program(noAsyncSignalsBPF)
	case NoForeignLimits:
		return Program(noForeignLimitsBPF)
	case NoInternet:
		return Program(noInternetBPF)
	case NoLocalSockets:
		return Program(noLocalSocketsBPF)
	case NoSharedIPC:
		return Program(noSharedIPCBPF)
	}
	return ""
}
