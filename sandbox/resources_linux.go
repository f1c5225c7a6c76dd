package sandbox

// addResourceLimits plans the limits on memory, processors and processes.
func (pl *plan) addResourceLimits() error {
	if p := pl.policy; p.Memory > 0 || p.CPUs > 0 || p.PIDs > 0 {
		return refuse("cannot limit resources", "this build cannot", "")
	}
	return nil
}
