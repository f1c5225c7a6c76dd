package seccomp

import "encoding/binary"

// A program's result has an action in its upper half.
const (
	actionMask  = 0xffff0000
	actionKill  = 0x00000000
	actionLog   = 0x7ffc0000
	actionAllow = 0x7fff0000
)

// Allows reports whether p lets system call nr of the native ABI run with args.
// Arguments that are left out are zero. A program that [Parse] would reject
// allows nothing.
func (p Program) Allows(nr int, args ...uint64) bool {
	if p.check() != nil {
		return false
	}
	// struct seccomp_data: number, ABI, instruction pointer, six arguments.
	var data [dataSize]byte
	binary.NativeEndian.PutUint32(data[0:], uint32(nr))
	binary.NativeEndian.PutUint32(data[4:], nativeArch)
	for i, value := range args[:min(len(args), 6)] {
		binary.NativeEndian.PutUint64(data[16+8*i:], value)
	}
	action := p.run(&data) & actionMask
	return action == actionAllow || action == actionLog
}

// run interprets a program that has passed check, so every index is in range
// and every path ends in a return.
func (p Program) run(data *[dataSize]byte) uint32 {
	var a, x uint32
	var scratch [scratchWords]uint32
	for pc := 0; ; pc++ {
		in := p.at(pc)
		operand := in.k
		if in.op&withX != 0 {
			operand = x
		}
		switch in.op &^ withX {
		case opReturn:
			return in.k
		case opReturnA:
			return a
		case opLoadData:
			a = binary.NativeEndian.Uint32(data[in.k:])
		case opLoadConst:
			a = in.k
		case opLoadXConst:
			x = in.k
		case opLoadSize:
			a = dataSize
		case opLoadXSize:
			x = dataSize
		case opLoadScratch:
			a = scratch[in.k]
		case opLoadXScratch:
			x = scratch[in.k]
		case opStore:
			scratch[in.k] = a
		case opStoreX:
			scratch[in.k] = x
		case opCopyToX:
			x = a
		case opCopyFromX:
			a = x
		case opAdd:
			a += operand
		case opSubtract:
			a -= operand
		case opMultiply:
			a *= operand
		case opDivide:
			if operand == 0 {
				return actionKill
			}
			a /= operand
		case opOr:
			a |= operand
		case opAnd:
			a &= operand
		case opXor:
			a ^= operand
		case opShiftLeft:
			a <<= operand % 32
		case opShiftRight:
			a >>= operand % 32
		case opNegate:
			a = -a
		case opJump:
			pc += int(in.k)
		case opJumpEqual:
			pc += in.skip(a == operand)
		case opJumpGreater:
			pc += in.skip(a > operand)
		case opJumpAtLeast:
			pc += in.skip(a >= operand)
		case opJumpAnyBit:
			pc += in.skip(a&operand != 0)
		}
	}
}

func (in instruction) skip(holds bool) int {
	if holds {
		return int(in.ifTrue)
	}
	return int(in.ifFalse)
}
