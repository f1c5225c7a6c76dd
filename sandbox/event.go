package sandbox

// An Event is something that happened in a jail.
type Event struct{}
