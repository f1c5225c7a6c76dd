package sandbox

import (
	"slices"
	"strings"
)

// A Layer is one of the mechanisms that confine a command.
type Layer string

// The layers.
const (
	// LayerNamespaces is the user, mount, PID, net, IPC and UTS namespaces.
	// Without them there is no LayerProc and no LayerOverlay either.
	LayerNamespaces Layer = "namespaces"
	// LayerProc is a /proc that shows only the jail's processes.
	LayerProc Layer = "proc"
	// LayerLandlock scopes writes, signals and sockets.
	LayerLandlock Layer = "landlock"
	// LayerSeccomp is the allowlist of system calls.
	LayerSeccomp Layer = "seccomp"
	// LayerOverlay makes caches copy-on-write.
	LayerOverlay Layer = "overlay"
	// LayerCgroup enforces limits on memory, CPUs and processes.
	LayerCgroup Layer = "cgroup"
)

var allLayers = [...]Layer{LayerNamespaces, LayerProc, LayerLandlock, LayerSeccomp, LayerOverlay, LayerCgroup}

// uses reports whether a layer is in force under the policy.
func (p Policy) uses(layer Layer) bool {
	switch {
	case slices.Contains(p.Without, layer), layer == LayerLandlock && p.Runtime != "":
		return false
	case layer == LayerProc || layer == LayerOverlay:
		return p.uses(LayerNamespaces)
	}
	return layer != LayerCgroup || p.Memory > 0 || p.CPUs > 0 || p.PIDs > 0
}

func (p Policy) layers() []Layer {
	return slices.DeleteFunc(slices.Clone(allLayers[:]), func(l Layer) bool { return !p.uses(l) })
}

// checkChoices vets the fields that take one of a few words.
func (p Policy) checkChoices() error {
	if p.Network != "" && p.Network != NetworkNone && p.Network != NetworkHost {
		return refuse("cannot use the network "+string(p.Network), "there is no such choice", "use --net none or --net host")
	}
	for _, layer := range p.Without {
		if !slices.Contains(allLayers[:], layer) {
			return refuse("cannot run without "+string(layer), "there is no such layer", "--without takes one layer at a time; they are "+joinWords(allLayers[:]))
		}
	}
	return nil
}

// joinWords lists words as a sentence would.
func joinWords[T ~string](words []T) string {
	var b strings.Builder
	for i, word := range words {
		switch {
		case i > 0 && i == len(words)-1:
			b.WriteString(" and ")
		case i > 0:
			b.WriteString(", ")
		}
		b.WriteString(string(word))
	}
	return b.String()
}
