package sandbox

func (pl *plan) addRuntime() error {
	if pl.policy.Runtime != "" || pl.policy.RootFS != "" {
		return refuse("cannot use another root or runtime", "this build cannot", "")
	}
	return nil
}
