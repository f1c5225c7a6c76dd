//go:build libseccomp

package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	libseccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/jail/jail/seccomp"
)

// This file reads a profile and runs a program without the code under test, so
// that the two can be compared.

type abi struct {
	name  specs.Arch
	arch  libseccomp.ScmpArch
	audit uint32
	mask  uint64 // the bits of an argument
}

var (
	x8664   = abi{specs.ArchX86_64, libseccomp.ArchAMD64, unix.AUDIT_ARCH_X86_64, math.MaxUint64}
	i386    = abi{specs.ArchX86, libseccomp.ArchX86, unix.AUDIT_ARCH_I386, math.MaxUint32}
	aarch64 = abi{specs.ArchAARCH64, libseccomp.ArchARM64, unix.AUDIT_ARCH_AARCH64, math.MaxUint64}
	arm     = abi{specs.ArchARM, libseccomp.ArchARM, unix.AUDIT_ARCH_ARM, math.MaxUint32}

	testedABIs = map[string][]abi{"amd64": {x8664, i386}, "arm64": {aarch64, arm}}
)

const (
	allowed = unix.SECCOMP_RET_ALLOW
	killed  = unix.SECCOMP_RET_KILL_PROCESS
	refused = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	unknown = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)

	x32Bit  = 0x40000000
	garbage = 0xdeadbeef << 32
)

type arguments [6]uint64

// numbers covers every call of each ABI, with room to spare, and ARM's private ones.
func numbers() (all []uint32) {
	for nr := range uint32(1024) {
		all = append(all, nr, 0xf0000+nr)
	}
	return append(all, x32Bit-1)
}

func (a abi) call(nr uint32) string {
	name, _ := libseccomp.ScmpSyscall(nr).GetNameByArch(a.arch) // empty if there is none
	return name
}

func (a abi) number(t *testing.T, name string) uint32 {
	t.Helper()
	all := numbers()
	i := slices.IndexFunc(all, func(nr uint32) bool { return a.call(nr) == name })
	if i < 0 {
		t.Fatalf("%s has no %s", a.name, name)
	}
	return all[i]
}

type machine struct {
	t  *testing.T
	vm *bpf.VM
}

func load(t *testing.T, program seccomp.Program) machine {
	t.Helper()
	raw := make([]bpf.RawInstruction, len(program)/8)
	if _, err := binary.Decode([]byte(program), binary.LittleEndian, raw); err != nil {
		t.Fatal(err)
	}
	instructions, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(instructions)
	if err != nil {
		t.Fatal(err)
	}
	return machine{t, vm}
}

func (m machine) run(a abi, nr uint32, args arguments) uint32 {
	// The machine is made for packets, so it loads each word as big-endian.
	data := make([]byte, 64)
	binary.BigEndian.PutUint32(data, nr)
	binary.BigEndian.PutUint32(data[4:], a.audit)
	for i, value := range args {
		binary.BigEndian.PutUint64(data[16+8*i:], value<<32|value>>32)
	}
	result, err := m.vm.Run(data)
	if err != nil {
		m.t.Fatal(err)
	}
	return uint32(result)
}

func result(action specs.LinuxSeccompAction, errno *uint) uint32 {
	if action == specs.ActErrno && errno != nil {
		return unix.SECCOMP_RET_ERRNO | uint32(*errno)
	}
	return map[specs.LinuxSeccompAction]uint32{specs.ActAllow: allowed, specs.ActErrno: refused, specs.ActKillProcess: killed}[action]
}

func (a abi) holds(c specs.LinuxSeccompArg, args arguments) bool {
	got, value := args[c.Index]&a.mask, c.Value&a.mask
	switch c.Op {
	case specs.OpEqualTo:
		return got == value
	case specs.OpNotEqual:
		return got != value
	case specs.OpLessThan:
		return got < value
	case specs.OpLessEqual:
		return got <= value
	case specs.OpGreaterThan:
		return got > value
	case specs.OpGreaterEqual:
		return got >= value
	default:
		return got&value == c.ValueTwo&a.mask
	}
}

// samples crosses, for each argument that rules compare, the values at and
// around every boundary.
func samples(rules []specs.LinuxSyscall) []arguments {
	var values [6][]uint64
	for _, r := range rules {
		for _, c := range r.Args {
			v := c.Value
			if c.Op == specs.OpMaskedEqual {
				v = c.ValueTwo
				values[c.Index] = append(values[c.Index], v|^c.Value, v^c.Value&-c.Value)
			}
			values[c.Index] = append(values[c.Index], 0, v-1, v, v+1, v|garbage, v^1<<32, math.MaxUint64)
		}
	}
	all := []arguments{{}, {1, 2, 3, 4, 5, 6}}
	for i := range values {
		slices.Sort(values[i])
		before := all
		for _, v := range slices.Compact(values[i]) {
			for _, args := range before {
				args[i] = v
				all = append(all, args)
			}
		}
	}
	return all
}

// compare checks program against profile for one call number.
func (m machine) compare(profile specs.LinuxSeccomp, a abi, nr uint32) error {
	name := a.call(nr)
	var rules []specs.LinuxSyscall
	for _, r := range profile.Syscalls {
		if slices.Contains(r.Names, name) {
			rules = append(rules, r)
		}
	}
	for _, args := range samples(rules) {
		want := result(profile.DefaultAction, profile.DefaultErrnoRet)
		for _, r := range rules {
			if !slices.ContainsFunc(r.Args, func(c specs.LinuxSeccompArg) bool { return !a.holds(c, args) }) {
				want = result(r.Action, r.ErrnoRet)
			}
		}
		if got := m.run(a, nr, args); got != want {
			return fmt.Errorf("%s call %d %s%#x: got %#x, want %#x", a.name, nr, name, args, got, want)
		}
	}
	return nil
}

// compareAll leaves out socketcall, whose verdicts follow from other calls' rules.
func (m machine) compareAll(profile specs.LinuxSeccomp, a abi) {
	for _, nr := range numbers() {
		if a.call(nr) == "socketcall" {
			continue
		}
		if err := m.compare(profile, a, nr); err != nil {
			m.t.Error(err)
		}
	}
}

func compileJSON(text, goarch string) (seccomp.Program, error) {
	profile, err := readProfile([]byte(strings.ReplaceAll(text, "'", `"`)), target{goarch, linux61})
	if err != nil {
		return "", err
	}
	return compile(profile, goarch)
}
