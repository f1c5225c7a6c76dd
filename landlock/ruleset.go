//go:build linux

package landlock

import (
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Access is a set of things that may be done to a file, or beneath a folder.
type Access uint64

// The kinds of access. None of them makes device nodes.
const (
	List    Access = ll.AccessFSReadDir
	Read    Access = ll.AccessFSReadFile | List
	Execute Access = ll.AccessFSExecute
	// Modify changes the content of files that exist.
	Modify Access = ll.AccessFSWriteFile | ll.AccessFSTruncate
	// Write also makes, moves and removes names.
	Write Access = Modify | ll.AccessFSRefer |
		ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSym |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo
	// Device writes to a device and controls it.
	Device Access = Modify | ll.AccessFSIoctlDev
	// Connect reaches a socket file whose server is outside the jail.
	Connect Access = ll.AccessFSResolveUnix

	// The kernel rejects any other right in a rule for something that is not a folder.
	fileAccess = ll.AccessFSReadFile | Execute | Device | Connect
)

// A Ruleset refuses every access that it was not told to allow.
type Ruleset struct {
	fd      int
	handled Access
}

// NewRuleset returns a ruleset that allows nothing but reading, or with
// scopeReads nothing at all. The error is ERANGE on a kernel below [MinABI].
func NewRuleset(scopeReads bool) (*Ruleset, error) {
	abi, err := ABI()
	if err != nil {
		return nil, err
	}
	if abi < MinABI {
		return nil, unix.ERANGE
	}
	rights, scopes := known(abi)
	if !scopeReads {
		rights &^= uint64(Read)
	}
	fd, err := ll.LandlockCreateRuleset(&ll.RulesetAttr{HandledAccessFS: rights, Scoped: scopes}, 0)
	if err != nil {
		return nil, err
	}
	return &Ruleset{fd: fd, handled: Access(rights)}, nil
}

// Allow grants access to the file that fd refers to, or beneath the folder.
func (r *Ruleset) Allow(fd int, access Access) error {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	if access &= r.handled; access == 0 {
		return nil
	}
	return ll.LandlockAddPathBeneathRule(r.fd, &ll.PathBeneathAttr{AllowedAccess: uint64(access), ParentFd: fd}, 0)
}

// Enforce binds the calling thread and its future children to the ruleset, and
// releases the ruleset. The thread must be locked, and have no_new_privs set.
func (r *Ruleset) Enforce() error {
	if err := ll.LandlockRestrictSelf(r.fd, 0); err != nil {
		return err
	}
	return unix.Close(r.fd)
}
