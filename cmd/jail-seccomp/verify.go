//go:build libseccomp

package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	libseccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"

	"github.com/jail/jail/seccomp"
)

// A convention is how the calls of one ABI look to a filter.
type convention struct {
	arch  libseccomp.ScmpArch
	audit uint32
	first uint32 // the lowest call number
	width uint64 // the bits of an argument that libseccomp compares
}

var conventions = map[specs.Arch]convention{
	specs.ArchX86_64:  {libseccomp.ArchAMD64, unix.AUDIT_ARCH_X86_64, 0, math.MaxUint64},
	specs.ArchX86:     {libseccomp.ArchX86, unix.AUDIT_ARCH_I386, 0, math.MaxUint32},
	specs.ArchX32:     {libseccomp.ArchX32, unix.AUDIT_ARCH_X86_64, 0x40000000, math.MaxUint32},
	specs.ArchAARCH64: {libseccomp.ArchARM64, unix.AUDIT_ARCH_AARCH64, 0, math.MaxUint64},
	specs.ArchARM:     {libseccomp.ArchARM, unix.AUDIT_ARCH_ARM, 0, math.MaxUint32},
}

// No ABI has more calls than this, leaving aside ARM's few private ones.
const maxCalls = 1024

// verify proves that program gives p's verdict on every value of the arguments,
// for each call that has conditions. libseccomp can merge several rules for one
// call wrongly, in either direction, and report success.
func (p policy) verify(program seccomp.Program) error {
	code := make([]unix.SockFilter, len(program)/unix.SizeofSockFilter)
	if _, err := binary.Decode([]byte(program), binary.LittleEndian, code); err != nil {
		return err
	}
	byName := map[string][]rule{}
	for _, r := range p.rules {
		byName[r.name] = append(byName[r.name], r)
	}
	f := newForest()
	for _, abi := range p.abis {
		c := conventions[abi]
		// By number, since i386's socket calls have none when looked up by name.
		for nr := c.first; nr < c.first+maxCalls; nr++ {
			name, err := libseccomp.ScmpSyscall(nr).GetNameByArch(c.arch)
			rules := byName[name]
			if err != nil || !slices.ContainsFunc(rules, func(r rule) bool { return len(r.conditions) > 0 }) {
				continue
			}
			e := execution{f, code, c.audit, nr, map[state]*diagram{}}
			got, err := e.from(state{})
			if err != nil {
				return err
			}
			want := f.leaf(p.fallback.result())
			if name == "socketcall" || name == "ipc" {
				// Rules for other calls are copied here, so only the
				// multiplexer's own denials are certain.
				want = got
				rules = slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return !r.verdict.denies() || r.verdict == p.fallback })
			}
			for _, r := range rules {
				want = f.choose(f.matches(r, c.width), f.leaf(r.verdict.result()), want)
			}
			if got != want {
				return fmt.Errorf("rules for %q: libseccomp combines them wrongly for %s, as with the arguments %#x; use fewer rules or simpler conditions",
					name, abi, difference(got, want))
			}
		}
	}
	return nil
}

func (f *forest) matches(r rule, width uint64) *diagram {
	all := f.yes
	for _, c := range r.conditions {
		mask, value := width, c.Value
		if c.Op == specs.OpMaskedEqual {
			mask, value = width&c.Value, c.ValueTwo
		}
		all = f.choose(f.compare(c.Index, mask, c.Op, value&width), all, f.no)
	}
	return all
}

// result is what a program returns for v.
func (v verdict) result() uint32 {
	return uint32(v.errno) | map[specs.LinuxSeccompAction]uint32{
		specs.ActAllow:       unix.SECCOMP_RET_ALLOW,
		specs.ActLog:         unix.SECCOMP_RET_LOG,
		specs.ActErrno:       unix.SECCOMP_RET_ERRNO,
		specs.ActTrace:       unix.SECCOMP_RET_TRACE,
		specs.ActTrap:        unix.SECCOMP_RET_TRAP,
		specs.ActKillThread:  unix.SECCOMP_RET_KILL_THREAD,
		specs.ActKillProcess: unix.SECCOMP_RET_KILL_PROCESS,
	}[v.kind]
}

// An execution runs a program on one call, with all arguments at once.
type execution struct {
	forest    *forest
	code      []unix.SockFilter
	audit, nr uint32
	known     map[state]*diagram
}

// In a state the accumulator holds a word of seccomp_data, under a mask.
type state struct{ pc, offset, mask uint32 }

// Offsets in seccomp_data.
const offsetNumber, offsetArch, offsetArgs = 0, 4, 16

var jumps = map[uint16]specs.LinuxSeccompOperator{
	unix.BPF_JMP | unix.BPF_JEQ: specs.OpEqualTo,
	unix.BPF_JMP | unix.BPF_JGT: specs.OpGreaterThan,
	unix.BPF_JMP | unix.BPF_JGE: specs.OpGreaterEqual,
}

// from returns the program's result when it runs on from s.
func (e execution) from(s state) (d *diagram, err error) {
	if d := e.known[s]; d != nil {
		return d, nil
	}
	defer func() { e.known[s] = d }()
	in := e.code[s.pc]
	skip := func(n uint32) (*diagram, error) { return e.from(state{s.pc + 1 + n, s.offset, s.mask}) }
	switch {
	case in.Code == unix.BPF_RET:
		return e.forest.leaf(in.K), nil
	case in.Code == unix.BPF_LD|unix.BPF_ABS && (in.K <= offsetArch || in.K >= offsetArgs):
		return e.from(state{s.pc + 1, in.K, math.MaxUint32})
	case in.Code == unix.BPF_ALU|unix.BPF_AND:
		return e.from(state{s.pc + 1, s.offset, s.mask & in.K})
	case in.Code == unix.BPF_JMP|unix.BPF_JA:
		return skip(in.K)
	case jumps[in.Code] == "":
		return nil, fmt.Errorf("cannot verify libseccomp's output: instruction %d has opcode %#x", s.pc, in.Code)
	}
	condition := e.condition(s, jumps[in.Code], in.K)
	var then, otherwise *diagram
	if condition != e.forest.no {
		then, err = skip(uint32(in.Jt))
	}
	if condition != e.forest.yes && err == nil {
		otherwise, err = skip(uint32(in.Jf))
	}
	if err != nil {
		return nil, err
	}
	return e.forest.choose(condition, then, otherwise), nil
}

func (e execution) condition(s state, op specs.LinuxSeccompOperator, k uint32) *diagram {
	if s.offset >= offsetArgs {
		shift := s.offset % 8 * 8
		return e.forest.compare(uint(s.offset-offsetArgs)/8, uint64(s.mask)<<shift, op, uint64(k)<<shift)
	}
	word := e.audit & s.mask
	if s.offset == offsetNumber {
		word = e.nr & s.mask
	}
	if word == k && op != specs.OpGreaterThan || word > k && op != specs.OpEqualTo {
		return e.forest.yes
	}
	return e.forest.no
}
