package sandbox

type network struct{}

// addNetwork plans what may cross between the jail's network and the host's.
func (pl *plan) addNetwork() error {
	if p := pl.policy; len(p.AllowNet)+len(p.DenyNet)+len(p.Publish)+len(p.HostPorts)+len(p.Secrets) > 0 || p.Approve != nil {
		return refuse("cannot open the network", "this build cannot", "")
	}
	return nil
}
