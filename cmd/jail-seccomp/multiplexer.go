package main

import (
	"fmt"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// An operation is a system call that i386 can also make through a multiplexer,
// whose first argument is the operation's number.
type operation struct {
	multiplexer string
	number      uint64
}

var operations = map[string]operation{
	"socket": {"socketcall", 1}, "bind": {"socketcall", 2}, "connect": {"socketcall", 3},
	"listen": {"socketcall", 4}, "accept": {"socketcall", 5}, "getsockname": {"socketcall", 6},
	"getpeername": {"socketcall", 7}, "socketpair": {"socketcall", 8}, "send": {"socketcall", 9},
	"recv": {"socketcall", 10}, "sendto": {"socketcall", 11}, "recvfrom": {"socketcall", 12},
	"shutdown": {"socketcall", 13}, "setsockopt": {"socketcall", 14}, "getsockopt": {"socketcall", 15},
	"sendmsg": {"socketcall", 16}, "recvmsg": {"socketcall", 17}, "accept4": {"socketcall", 18},
	"recvmmsg": {"socketcall", 19}, "sendmmsg": {"socketcall", 20},

	"semop": {"ipc", 1}, "semget": {"ipc", 2}, "semctl": {"ipc", 3}, "semtimedop": {"ipc", 4},
	"msgsnd": {"ipc", 11}, "msgrcv": {"ipc", 12}, "msgget": {"ipc", 13}, "msgctl": {"ipc", 14},
	"shmat": {"ipc", 21}, "shmdt": {"ipc", 22}, "shmget": {"ipc", 23}, "shmctl": {"ipc", 24},
}

// checkMultiplexers rejects conditions that an i386 program could step round.
// libseccomp copies a rule to the multiplexer, where its condition on the first
// argument is lost and the others test the wrong registers. So the profile has
// to say for itself what the multiplexer does.
func (p policy) checkMultiplexers() error {
	if !slices.Contains(p.abis, specs.ArchX86) {
		return nil
	}
	for _, r := range p.rules {
		op, multiplexed := operations[r.name]
		if !multiplexed || len(r.conditions) == 0 || r.verdict == p.fallback {
			continue
		}
		// This copy denies the operation whole, which errs on the safe side.
		if r.verdict.denies() && len(r.conditions) == 1 && r.conditions[0].Index == 0 {
			continue
		}
		if !p.decides(op) {
			return fmt.Errorf("%s: its conditions cannot be checked when a 32-bit program calls it through %s; add a rule for %[2]q or leave out %s",
				r, op.multiplexer, specs.ArchX86)
		}
	}
	return nil
}

// versionedIPCRules extends the denial of a System V call to all its forms in
// i386's ipc. The kernel takes the upper half of the operation for a version,
// while libseccomp's copy of the rule matches only version 0.
func (p policy) versionedIPCRules() (rules []rule) {
	if !slices.Contains(p.abis, specs.ArchX86) || p.fallback.denies() {
		return nil
	}
	for _, r := range p.rules {
		if op := operations[r.name]; op.multiplexer == "ipc" && r.verdict.denies() && !p.decides(op) {
			rules = append(rules, rule{"ipc", r.verdict, []specs.LinuxSeccompArg{
				{Index: 0, Op: specs.OpMaskedEqual, Value: 0xffff, ValueTwo: op.number},
			}})
		}
	}
	return rules
}

// decides reports whether a rule for the multiplexer covers the whole of op.
func (p policy) decides(op operation) bool {
	selects := []specs.LinuxSeccompArg{{Index: 0, Op: specs.OpEqualTo, Value: op.number}}
	return slices.ContainsFunc(p.rules, func(r rule) bool {
		// A rule that repeats the default action never reaches libseccomp.
		return r.name == op.multiplexer && r.verdict != p.fallback &&
			(len(r.conditions) == 0 || slices.Equal(r.conditions, selects))
	})
}
