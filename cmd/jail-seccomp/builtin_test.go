//go:build libseccomp

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	libseccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"

	"github.com/jail/jail/seccomp"
)

// The release of libseccomp that compiled the embedded filters.
var generatedWith = [...]uint{2, 5, 4}

func embedded(t *testing.T, filter seccomp.Filter, goarch string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../seccomp/bpf", goarch, string(filter)+".bpf"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func eachBuiltin(t *testing.T, test func(t *testing.T, filter seccomp.Filter, goarch string)) {
	for goarch := range testedABIs {
		for _, filter := range seccomp.Filters() {
			t.Run(goarch+"/"+string(filter), func(t *testing.T) { test(t, filter, goarch) })
		}
	}
}

func TestEmbeddedIsCurrent(t *testing.T) {
	dir := t.TempDir()
	if err := run([]string{"-builtin", dir}); err != nil {
		t.Fatal(err)
	}
	eachBuiltin(t, func(t *testing.T, filter seccomp.Filter, goarch string) {
		fresh, err := os.ReadFile(filepath.Join(dir, goarch, string(filter)+".bpf"))
		if err != nil {
			t.Fatal(err)
		}
		// Another release may order the instructions differently, and then
		// TestBuiltinsMatchProfiles is what finds a stale file.
		major, minor, micro := libseccomp.GetLibraryVersion()
		if [...]uint{major, minor, micro} == generatedWith && !bytes.Equal(fresh, embedded(t, filter, goarch)) {
			t.Error("the profile has changed; run go generate ./seccomp")
		}
		if goarch == runtime.GOARCH && string(filter.Program()) != string(embedded(t, filter, goarch)) {
			t.Error("Program returns another filter's file")
		}
	})
}

func TestBuiltinsMatchProfiles(t *testing.T) {
	eachBuiltin(t, func(t *testing.T, filter seccomp.Filter, goarch string) {
		m := load(t, seccomp.Program(embedded(t, filter, goarch)))
		for _, a := range testedABIs[goarch] {
			m.compareAll(filter.Profile(goarch), a)
		}
	})
}

func TestBuiltinsKillOtherABIs(t *testing.T) {
	eachBuiltin(t, func(t *testing.T, filter seccomp.Filter, goarch string) {
		m := load(t, seccomp.Program(embedded(t, filter, goarch)))
		for _, nr := range numbers() {
			if got := m.run(x8664, x32Bit|nr, arguments{}); got != killed {
				t.Fatalf("x32 call %d: got %#x", nr, got)
			}
			for _, a := range []abi{x8664, i386, aarch64, arm, {audit: unix.AUDIT_ARCH_RISCV64}} {
				if got := m.run(a, nr, arguments{}); got != killed && !slices.Contains(testedABIs[goarch], a) {
					t.Fatalf("ABI %#x call %d: got %#x", a.audit, nr, got)
				}
			}
		}
	})
}

func TestBuiltinsOnSocketcall(t *testing.T) {
	const socket, socketpair, last = 1, 8, 20
	refusals := map[seccomp.Filter][]uint64{
		seccomp.Default:        {socket, socketpair},
		seccomp.NoLocalSockets: {socket, socketpair},
		seccomp.NoInternet:     {socket},
	}
	nr := i386.number(t, "socketcall")
	for _, filter := range seccomp.Filters() {
		m := load(t, seccomp.Program(embedded(t, filter, "amd64")))
		for op := range uint64(32) {
			want := uint32(allowed)
			if slices.Contains(refusals[filter], op) {
				want = refused
			} else if filter == seccomp.Default && (op == 0 || op > last) {
				want = unknown
			}
			for pointer := range uint64(32) {
				if got := m.run(i386, nr, arguments{op, pointer}); got != want {
					t.Fatalf("%s: socketcall(%d, %d): got %#x, want %#x", filter, op, pointer, got, want)
				}
			}
		}
	}
}

func TestDefaultRefusesOnlyTerminalAttacks(t *testing.T) {
	attacks := []uint64{unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCCONS, unix.TIOCSETD}
	var requests []uint64
	for _, attack := range attacks {
		for bit := range 64 {
			requests = append(requests, attack, attack^1<<bit, attack^1<<bit^garbage)
		}
	}
	for goarch, abis := range testedABIs {
		m := load(t, seccomp.Program(embedded(t, seccomp.Default, goarch)))
		for _, a := range abis {
			nr := a.number(t, "ioctl")
			for _, request := range requests {
				want := uint32(allowed)
				if slices.Contains(attacks, uint64(uint32(request))) {
					want = refused
				}
				if got := m.run(a, nr, arguments{0, request}); got != want {
					t.Errorf("%s ioctl %#x: got %#x, want %#x", a.name, request, got, want)
				}
			}
		}
	}
}
