package sandbox

func (pl *plan) addAudit() error {
	if pl.policy.Audit != "" || pl.policy.Observe != nil {
		return refuse("cannot keep an audit log", "this build cannot", "")
	}
	return nil
}
