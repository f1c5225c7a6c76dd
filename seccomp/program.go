package seccomp

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A Program is a compiled filter: an array of the kernel's struct sock_filter,
// in this machine's byte order.
type Program string

const (
	instructionSize = 8
	maxInstructions = 4096 // BPF_MAXINSNS
	scratchWords    = 16   // BPF_MEMWORDS
	dataSize        = 64   // sizeof(struct seccomp_data)
)

// The opcodes of classic BPF that seccomp accepts.
const (
	opLoadConst    = 0x00
	opLoadXConst   = 0x01
	opStore        = 0x02
	opStoreX       = 0x03
	opJump         = 0x05
	opReturn       = 0x06
	opCopyToX      = 0x07
	opReturnA      = 0x16
	opLoadData     = 0x20
	opLoadScratch  = 0x60
	opLoadXScratch = 0x61
	opLoadSize     = 0x80
	opLoadXSize    = 0x81
	opNegate       = 0x84
	opCopyFromX    = 0x87

	// These take a constant, or the X register if withX is added.
	opAdd         = 0x04
	opSubtract    = 0x14
	opMultiply    = 0x24
	opDivide      = 0x34
	opOr          = 0x44
	opAnd         = 0x54
	opShiftLeft   = 0x64
	opShiftRight  = 0x74
	opXor         = 0xa4
	opJumpEqual   = 0x15
	opJumpGreater = 0x25
	opJumpAtLeast = 0x35
	opJumpAnyBit  = 0x45
	withX         = 0x08
)

type instruction struct {
	op              uint16
	ifTrue, ifFalse uint8 // how many instructions a conditional jump skips
	k               uint32
}

func (p Program) len() int { return len(p) / instructionSize }

func (p Program) at(i int) instruction {
	b := []byte(p[i*instructionSize:][:instructionSize])
	return instruction{binary.NativeEndian.Uint16(b), b[2], b[3], binary.NativeEndian.Uint32(b[4:])}
}

// Parse checks that data is a compiled filter, as written by jail-seccomp or by
// libseccomp's seccomp_export_bpf. The kernel checks again, but says only
// EINVAL.
func Parse(data []byte) (Program, error) {
	p := Program(data)
	if err := p.check(); err != nil {
		return "", fmt.Errorf("not a compiled seccomp filter: %w", err)
	}
	return p, nil
}

func (p Program) check() error {
	if err := p.checkSize(); err != nil {
		return err
	}
	for i := range p.len() {
		if err := p.at(i).check(uint32(p.len() - i - 1)); err != nil {
			return fmt.Errorf("instruction %d %w", i, err)
		}
	}
	if last := p.at(p.len() - 1); last.op != opReturn && last.op != opReturnA {
		return errors.New("it does not end with a return")
	}
	return p.checkScratch()
}

// checkScratch rejects a read of a scratch word that some path has not written.
// Like the kernel, it counts running on from a return as a path.
func (p Program) checkScratch() error {
	// For each instruction, a bit for each word that may be unset on arrival.
	unset := make([]uint16, p.len()+1)
	unset[0] = 1<<scratchWords - 1
	for i := range p.len() {
		in, next := p.at(i), unset[i+1:]
		switch in.op &^ withX {
		case opStore, opStoreX:
			next[0] |= unset[i] &^ (1 << in.k)
		case opJump:
			next[in.k] |= unset[i]
		case opJumpEqual, opJumpGreater, opJumpAtLeast, opJumpAnyBit:
			next[in.ifTrue] |= unset[i]
			next[in.ifFalse] |= unset[i]
		case opLoadScratch, opLoadXScratch:
			if unset[i]&(1<<in.k) != 0 {
				return fmt.Errorf("instruction %d reads scratch word %d, which may be unset", i, in.k)
			}
			fallthrough
		default:
			next[0] |= unset[i]
		}
	}
	return nil
}

func (p Program) checkSize() error {
	switch {
	case p == "":
		return errors.New("it is empty")
	case len(p)%instructionSize != 0:
		return fmt.Errorf("its %d bytes are not a whole number of %d-byte instructions", len(p), instructionSize)
	case p.len() > maxInstructions:
		return fmt.Errorf("it has %d instructions, and the kernel takes at most %d", p.len(), maxInstructions)
	}
	return nil
}

// check validates an instruction that has the given number of others after it.
func (in instruction) check(following uint32) error {
	switch in.op {
	case opLoadData:
		if in.k >= dataSize || in.k%4 != 0 {
			return fmt.Errorf("reads offset %d, which is not a word of seccomp_data", in.k)
		}
	case opLoadScratch, opLoadXScratch, opStore, opStoreX:
		if in.k >= scratchWords {
			return fmt.Errorf("uses scratch word %d, and there are only %d", in.k, scratchWords)
		}
	case opDivide:
		if in.k == 0 {
			return errors.New("divides by zero")
		}
	case opShiftLeft, opShiftRight:
		if in.k >= 32 {
			return fmt.Errorf("shifts a 32-bit word by %d", in.k)
		}
	case opJump:
		if in.k >= following {
			return errors.New("jumps past the end")
		}
	case opJumpEqual, opJumpGreater, opJumpAtLeast, opJumpAnyBit,
		opJumpEqual | withX, opJumpGreater | withX, opJumpAtLeast | withX, opJumpAnyBit | withX:
		if uint32(max(in.ifTrue, in.ifFalse)) >= following {
			return errors.New("jumps past the end")
		}
	case opLoadConst, opLoadXConst, opLoadSize, opLoadXSize, opCopyToX, opCopyFromX, opReturn, opReturnA,
		opAdd, opSubtract, opMultiply, opOr, opAnd, opXor, opNegate,
		opAdd | withX, opSubtract | withX, opMultiply | withX, opOr | withX, opAnd | withX, opXor | withX,
		opDivide | withX, opShiftLeft | withX, opShiftRight | withX:
	default:
		return fmt.Errorf("has opcode %#04x, which seccomp does not accept", in.op)
	}
	return nil
}
