package sandbox

import (
	"slices"
	"strings"

	"github.com/jail/jail/landlock"
)

// A weakness is what a guarantee loses when all of some layers are off.
type weakness struct {
	without   []Layer
	guarantee Guarantee
	// belowABI, if set, is the version of Landlock that makes up for it.
	belowABI int
	loss     string
}

// An entry for two layers stands in for those that name just one of them.
var weaknesses = [...]weakness{
	{[]Layer{LayerNamespaces, LayerLandlock}, GuaranteeWrites, 0, "nothing stops a write"},
	{[]Layer{LayerNamespaces, LayerLandlock}, GuaranteeSecrets, 0, "nothing stops a read"},
	{[]Layer{LayerNamespaces, LayerLandlock}, GuaranteeProcesses, 0, "host processes can be seen, signalled and traced"},
	{[]Layer{LayerNamespaces, LayerSeccomp}, GuaranteeNetwork, 0, "nothing stops a connection"},

	{[]Layer{LayerNamespaces}, GuaranteeWrites, 0, "modes, times and attributes of your files can be changed"},
	{[]Layer{LayerNamespaces}, GuaranteeWrites, landlock.TruncateABI, "on this kernel your files can be truncated"},
	{[]Layer{LayerNamespaces}, GuaranteeSecrets, 0, "nothing in a writable grant is hidden, .env included, and names of files can be found"},
	{[]Layer{LayerNamespaces}, GuaranteeProcesses, 0, "host processes can be seen, and their priority lowered"},
	{[]Layer{LayerNamespaces}, GuaranteeProcesses, landlock.ScopeABI, "on this kernel they can be signalled"},
	{[]Layer{LayerNamespaces}, GuaranteeRepository, 0, "git's hooks and configuration in a grant are only checked after the run"},
	{[]Layer{LayerNamespaces}, GuaranteeLifetime, 0, "processes outlive the jail if its first process is killed"},
	{[]Layer{LayerProc}, GuaranteeProcesses, 0, "host processes and their arguments can be seen"},
	{[]Layer{LayerLandlock}, GuaranteeWrites, 0, "only the mounts stop a write, and any named pipe that can be seen can be written"},
	{[]Layer{LayerLandlock}, GuaranteeNetwork, 0, "socket files in visible paths can be reached"},
	{[]Layer{LayerSeccomp}, GuaranteeNetwork, 0, "vsock and other odd socket families can be used"},
	{[]Layer{LayerSeccomp}, GuaranteeProcesses, 0, "the terminal can be typed into"},
	{[]Layer{LayerSeccomp}, GuaranteePrivilege, 0, "every system call can be made, and new namespaces too"},
	{[]Layer{LayerSeccomp}, GuaranteeSecrets, 0, "the kernel's keyrings can be read"},
}

// losses returns how a guarantee is weaker under the policy, or "".
func (p Policy) losses(g Guarantee, abi int) string {
	var losses []string
	var covered []Layer
	for _, w := range weaknesses {
		on := func(l Layer) bool {
			return p.uses(l) || l == LayerProc && !slices.Contains(p.Without, l) || slices.Contains(covered, l)
		}
		if w.guarantee != g || slices.ContainsFunc(w.without, on) || w.belowABI != 0 && abi >= w.belowABI {
			continue
		}
		if losses = append(losses, w.loss); len(w.without) > 1 {
			covered = w.without
		}
	}
	return strings.Join(losses, "; ")
}

// noteWeaker says what the layers that are off cost.
func (pl *plan) noteWeaker() error {
	p := pl.policy
	without := "without " + joinWords(p.Without) + ", "
	p.Runtime = "" // checkRuntime says what that costs
	for _, g := range allGuarantees {
		if loss := p.losses(g, pl.landlockABI); loss != "" {
			pl.notices = append(pl.notices, Notice{Kind: NoticeWeaker, Subject: string(g), Message: without + "the " + string(g) + " guarantee is weaker: " + loss})
		}
	}
	if slices.Contains(p.Without, LayerOverlay) {
		pl.notices = append(pl.notices, Notice{Kind: NoticeWeaker, Message: "without overlay, caches start empty; no guarantee is weaker"})
	}
	return nil
}
