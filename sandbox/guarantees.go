package sandbox

import (
	"slices"
	"strings"
)

// A Guarantee is one of the things that a jail promises.
type Guarantee string

// The guarantees. Each is about the command and all its descendants.
const (
	// GuaranteeWrites is that they change nothing on the host outside the grants.
	GuaranteeWrites Guarantee = "writes"
	// GuaranteeSecrets is that they cannot read the home, credentials, .env
	// files, or the caller's other variables and descriptors.
	GuaranteeSecrets Guarantee = "secrets"
	// GuaranteeNetwork is that they reach nothing but their own loopback.
	GuaranteeNetwork Guarantee = "network"
	// GuaranteeProcesses is that they cannot see, signal or trace a host
	// process, or type into the caller's terminal.
	GuaranteeProcesses Guarantee = "processes"
	// GuaranteePrivilege is that they hold no capability, gain none, and cannot
	// reach risky interfaces of the kernel.
	GuaranteePrivilege Guarantee = "privilege"
	// GuaranteeRepository is that they cannot make the user's next git command
	// run their code.
	GuaranteeRepository Guarantee = "repository"
	// GuaranteeLifetime is that they are all gone when the jail ends.
	GuaranteeLifetime Guarantee = "lifetime"
)

var allGuarantees = [...]Guarantee{
	GuaranteeWrites, GuaranteeSecrets, GuaranteeNetwork, GuaranteeProcesses,
	GuaranteePrivilege, GuaranteeRepository, GuaranteeLifetime,
}

// A weakness is what a guarantee loses when all of some layers are off.
type weakness struct {
	without   []Layer
	guarantee Guarantee
	loss      string
}

var weaknesses = [...]weakness{
	{[]Layer{LayerNamespaces}, GuaranteeWrites, "modes, times and attributes of your files can be changed, and before Linux 6.2 they can be truncated"},
	{[]Layer{LayerNamespaces}, GuaranteeSecrets, "nothing in a writable grant is hidden, .env included, and names of files can be found"},
	{[]Layer{LayerNamespaces}, GuaranteeProcesses, "host processes can be seen, and before Linux 6.12 signalled"},
	{[]Layer{LayerNamespaces}, GuaranteeRepository, "git's hooks and configuration in a grant can be changed"},
	{[]Layer{LayerNamespaces}, GuaranteeLifetime, "a process that kills the jail's first process outlives it"},
	{[]Layer{LayerProc}, GuaranteeProcesses, "host processes and their arguments can be seen"},
	{[]Layer{LayerLandlock}, GuaranteeWrites, "only the mounts stop a write, and named pipes in read-only paths can be written"},
	{[]Layer{LayerLandlock}, GuaranteeNetwork, "socket files in visible paths can be reached"},
	{[]Layer{LayerSeccomp}, GuaranteeNetwork, "vsock and other odd socket families can be used"},
	{[]Layer{LayerSeccomp}, GuaranteeProcesses, "the terminal can be typed into"},
	{[]Layer{LayerSeccomp}, GuaranteePrivilege, "every system call can be made, and new namespaces too"},
	{[]Layer{LayerSeccomp}, GuaranteeSecrets, "the kernel's keyrings can be read"},
	{[]Layer{LayerNamespaces, LayerLandlock}, GuaranteeWrites, "nothing stops a write"},
	{[]Layer{LayerNamespaces, LayerLandlock}, GuaranteeSecrets, "nothing stops a read"},
	{[]Layer{LayerNamespaces, LayerLandlock}, GuaranteeProcesses, "host processes can be signalled and traced"},
	{[]Layer{LayerNamespaces, LayerSeccomp}, GuaranteeNetwork, "nothing stops a connection"},
}

// losses returns how a guarantee is weaker under the policy, or "".
func (p Policy) losses(g Guarantee) string {
	var losses []string
	for _, w := range weaknesses {
		on := func(l Layer) bool { return !slices.Contains(p.Without, l) }
		if w.guarantee == g && !slices.ContainsFunc(w.without, on) {
			losses = append(losses, w.loss)
		}
	}
	return strings.Join(losses, "; ")
}

// weakerNotices says what the layers that are off cost.
func (p Policy) weakerNotices() (notices []Notice) {
	if len(p.Without) == 0 {
		return nil
	}
	without := "without " + joinWords(p.Without) + ": "
	for _, g := range allGuarantees {
		if loss := p.losses(g); loss != "" {
			notices = append(notices, Notice{Kind: NoticeWeaker, Subject: string(g), Message: without + string(g) + " is weaker: " + loss})
		}
	}
	if !p.uses(LayerOverlay) {
		notices = append(notices, Notice{Kind: NoticeWeaker, Message: without + "caches start empty, which weakens no guarantee"})
	}
	return notices
}
