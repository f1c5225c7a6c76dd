package seccomp

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var permit = instruction{op: opReturn, k: actionAllow}

func assemble(instructions ...instruction) Program {
	var data []byte
	for _, in := range instructions {
		data = append(binary.NativeEndian.AppendUint16(data, in.op), in.ifTrue, in.ifFalse)
		data = binary.NativeEndian.AppendUint32(data, in.k)
	}
	return Program(data)
}

func TestParseRejectsJunk(t *testing.T) {
	for want, p := range map[string]Program{
		"it is empty":                      "",
		"7 bytes are not a whole number":   "#!/bin/",
		"which seccomp does not accept":    `{"defaultAction":"SCMP_ACT_LOG"}`,
		"4097 instructions":                assemble(slices.Repeat([]instruction{permit}, maxInstructions+1)...),
		"does not end with a return":       assemble(instruction{op: opLoadData}),
		"reads offset 64":                  assemble(instruction{op: opLoadData, k: 64}, permit),
		"reads offset 2":                   assemble(instruction{op: opLoadData, k: 2}, permit),
		"uses scratch word 16":             assemble(instruction{op: opStore, k: 16}, permit),
		"divides by zero":                  assemble(instruction{op: opDivide}, permit),
		"shifts a 32-bit word by 32":       assemble(instruction{op: opShiftLeft, k: 32}, permit),
		"instruction 0 jumps past the end": assemble(instruction{op: opJump, k: 1<<32 - 1}, permit),
		"instruction 1 jumps past the end": assemble(permit, instruction{op: opJumpEqual, ifFalse: 1}, permit),
		"instruction 2 reads scratch word 3, which may be unset": assemble(
			instruction{op: opJumpEqual, ifTrue: 1}, instruction{op: opStore, k: 3}, instruction{op: opLoadScratch, k: 3}, permit),
	} {
		if _, err := Parse([]byte(p)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if p.Allows(0) {
			t.Errorf("a program with the fault %q allows a call", want)
		}
	}
}

func TestParseAcceptsBuiltins(t *testing.T) {
	for _, goarch := range []string{"amd64", "arm64"} {
		for _, filter := range Filters() {
			data, err := os.ReadFile(filepath.Join("bpf", goarch, string(filter)+".bpf"))
			if err != nil {
				t.Fatal(err)
			}
			if _, err := Parse(data); err != nil {
				t.Errorf("%s for %s: %v", filter, goarch, err)
			}
		}
	}
}

func TestArithmetic(t *testing.T) {
	for op, want := range map[uint16]uint32{
		opAdd: 17, opSubtract: 11, opMultiply: 42, opDivide: 4, opOr: 15, opAnd: 2, opXor: 13,
		opShiftLeft: 112, opShiftRight: 1,
	} {
		load, end := instruction{op: opLoadConst, k: 14}, instruction{op: opReturnA}
		for _, p := range []Program{
			assemble(load, instruction{op: op, k: 3}, end),
			assemble(load, instruction{op: opLoadXConst, k: 3}, instruction{op: op | withX}, end),
		} {
			if got := p.run(new([dataSize]byte)); got != want {
				t.Errorf("opcode %#x on 14 and 3: got %d, want %d", op, got, want)
			}
		}
	}
}

// Whatever Parse accepts, Allows must run to its end.
func FuzzParse(f *testing.F) {
	f.Add([]byte(NoInternet.Program()), 41, uint64(2))
	f.Add([]byte(assemble(instruction{op: opDivide | withX}, permit)), 0, uint64(0))
	f.Fuzz(func(t *testing.T, data []byte, nr int, argument uint64) {
		p, err := Parse(data)
		if err == nil && string(p) != string(data) {
			t.Error("Parse changed the program")
		}
		if Program(data).Allows(nr, argument) && err != nil {
			t.Errorf("a program allows a call although %v", err)
		}
	})
}
