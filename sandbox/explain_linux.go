package sandbox

func (pl *plan) addExplain() error {
	if pl.policy.Explain {
		return refuse("cannot explain denials", "this build cannot", "")
	}
	return nil
}
