//go:build libseccomp

package main

import (
	"math"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// A diagram is a function from a call's arguments to a result, as a reduced,
// ordered binary decision diagram. Two from one forest are equal as functions
// exactly when they are the same pointer.
type diagram struct {
	bit        int // 64 for each earlier argument, plus the distance from the top bit
	clear, set *diagram
	result     uint32 // of a leaf
}

const leafBit = math.MaxInt

// A forest makes diagrams, and only one of each.
type forest struct {
	nodes   map[diagram]*diagram
	choices map[[3]*diagram]*diagram
	no, yes *diagram // the leaves of a condition
}

func newForest() *forest {
	f := &forest{nodes: map[diagram]*diagram{}, choices: map[[3]*diagram]*diagram{}}
	f.no, f.yes = f.leaf(0), f.leaf(1)
	return f
}

func (f *forest) leaf(result uint32) *diagram {
	return f.intern(diagram{bit: leafBit, result: result})
}

func (f *forest) branch(bit int, whenClear, whenSet *diagram) *diagram {
	if whenClear == whenSet {
		return whenSet
	}
	return f.intern(diagram{bit: bit, clear: whenClear, set: whenSet})
}

func (f *forest) intern(d diagram) *diagram {
	if f.nodes[d] == nil {
		f.nodes[d] = &d
	}
	return f.nodes[d]
}

// choose is then where condition holds, and otherwise elsewhere.
func (f *forest) choose(condition, then, otherwise *diagram) *diagram {
	if condition == f.yes || then == otherwise {
		return then
	}
	if condition == f.no {
		return otherwise
	}
	key := [3]*diagram{condition, then, otherwise}
	if f.choices[key] == nil {
		bit := min(condition.bit, then.bit, otherwise.bit)
		c0, c1 := condition.split(bit)
		t0, t1 := then.split(bit)
		o0, o1 := otherwise.split(bit)
		f.choices[key] = f.branch(bit, f.choose(c0, t0, o0), f.choose(c1, t1, o1))
	}
	return f.choices[key]
}

func (d *diagram) split(bit int) (whenClear, whenSet *diagram) {
	if d.bit == bit {
		return d.clear, d.set
	}
	return d, d
}

// compare is the condition that an argument's bits under mask stand in the
// relation op to value.
func (f *forest) compare(index uint, mask uint64, op specs.LinuxSeccompOperator, value uint64) *diagram {
	below, equal, above := f.no, f.no, f.no
	switch op {
	case specs.OpEqualTo, specs.OpMaskedEqual:
		equal = f.yes
	case specs.OpNotEqual:
		below, above = f.yes, f.yes
	case specs.OpLessThan:
		below = f.yes
	case specs.OpLessEqual:
		below, equal = f.yes, f.yes
	case specs.OpGreaterThan:
		above = f.yes
	case specs.OpGreaterEqual:
		equal, above = f.yes, f.yes
	}
	// From the bottom up: each bit decides, or leaves it to the lower ones.
	d := equal
	for i := range 64 {
		whenClear, whenSet := d, above
		if value>>i&1 == 1 {
			whenClear, whenSet = below, d
		}
		if mask>>i&1 == 0 {
			whenSet = whenClear
		}
		d = f.branch(int(index)*64+63-i, whenClear, whenSet)
	}
	return d
}

// difference returns arguments on which two unequal diagrams disagree.
func difference(a, b *diagram) (args [6]uint64) {
	for bit := min(a.bit, b.bit); bit != leafBit; bit = min(a.bit, b.bit) {
		a0, a1 := a.split(bit)
		b0, b1 := b.split(bit)
		if a, b = a0, b0; a == b {
			a, b = a1, b1
			args[bit/64] |= 1 << (63 - bit%64)
		}
	}
	return args
}
