//go:build linux

// Package landlock builds and enforces the one Landlock layer of a jail.
//
// It uses every right that the running kernel has, and never downgrades: a
// kernel below [MinABI] is an error. It is part of jail's implementation and
// promises no stable API; programs use package sandbox.
package landlock

import (
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// The ABI versions at which something that jail relies on arrived.
const (
	// MinABI has the refer right. Without it, no file could move between two
	// folders of a grant.
	MinABI = 2
	// TruncateABI can refuse truncate(2).
	TruncateABI = 3
	// ioctlABI can refuse ioctls on devices.
	ioctlABI = 5
	// ScopeABI keeps signals and abstract sockets within the domain.
	ScopeABI = 6
	// SocketABI can refuse connections to socket files served from outside.
	SocketABI = 9
)

// ABI returns the kernel's Landlock version. The error is ENOSYS when Landlock
// is not built in, and EOPNOTSUPP when it is off at boot.
func ABI() (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0, err
	}
	return abi, nil
}

// known returns the file rights and the scopes of an ABI version.
func known(abi int) (rights, scopes uint64) {
	for _, step := range [...]struct {
		abi            int
		rights, scopes uint64
	}{
		{MinABI, ll.AccessFSRefer<<1 - 1, 0},
		{TruncateABI, ll.AccessFSTruncate, 0},
		{ioctlABI, ll.AccessFSIoctlDev, 0},
		{ScopeABI, 0, ll.ScopeSignal | ll.ScopeAbstractUnixSocket},
		{SocketABI, ll.AccessFSResolveUnix, 0},
	} {
		if abi >= step.abi {
			rights |= step.rights
			scopes |= step.scopes
		}
	}
	return rights, scopes
}
