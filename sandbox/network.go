package sandbox

// A Crossing is a rule about what passes between a jail's network and the host's.
type Crossing struct {
	Kind CrossingKind `json:"kind"`
	// Target is spelled as the flag of that name takes it, with presets expanded.
	Target string `json:"target"`
	Reason string `json:"reason"`
}

// CrossingKind is one of "allow-net", "deny-net", "publish", "host-port" and
// "secret". Later releases may add kinds.
type CrossingKind string
