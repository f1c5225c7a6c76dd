package seccomp

import (
	"math"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

type (
	rule      = specs.LinuxSyscall
	condition = specs.LinuxSeccompArg
)

// allow permits the space-separated calls when all the conditions hold.
func allow(names string, when ...condition) rule {
	return rule{Names: strings.Fields(names), Action: specs.ActAllow, Args: when}
}

// refuse fails the space-separated calls with EPERM when all the conditions
// hold. It must not overlap an allow rule: libseccomp gives no precedence to
// either.
func refuse(names string, when ...condition) rule {
	return rule{Names: strings.Fields(names), Action: specs.ActErrno, ErrnoRet: new(uint(eperm)), Args: when}
}

// arg is the position of a system call's argument.
//
// A filter sees the whole 64-bit register, but the kernel reads only the lower
// half of an int. A refusal that compared all 64 bits could be dodged by setting
// one of the upper ones, so refusals are written with is and masked.
type arg uint

// is holds when the argument, read as an int, equals value.
func (a arg) is(value uint32) condition {
	return a.masked(math.MaxUint32, value)
}

// masked holds when the argument's bits under mask equal value.
func (a arg) masked(mask, value uint32) condition {
	return condition{Index: uint(a), Op: specs.OpMaskedEqual, Value: uint64(mask), ValueTwo: uint64(value)}
}

// register compares all 64 bits. It is safe only where a value that matches no
// allow rule is denied.
func (a arg) register(op specs.LinuxSeccompOperator, value uint64) condition {
	return condition{Index: uint(a), Op: op, Value: value}
}

// noneOf returns disjoint conditions, one of which holds exactly when the
// argument, read as an int, is none of values. Each matches a binary prefix
// that no value starts with.
func (a arg) noneOf(values ...uint32) []condition {
	var conditions []condition
	var split func(prefix uint32, free int)
	split = func(prefix uint32, free int) {
		mask := uint32(math.MaxUint32) << free
		switch {
		case !slices.ContainsFunc(values, func(v uint32) bool { return v&mask == prefix }):
			conditions = append(conditions, a.masked(mask, prefix))
		case free > 0:
			split(prefix, free-1)
			split(prefix|1<<(free-1), free-1)
		}
	}
	split(0, 32)
	return conditions
}
