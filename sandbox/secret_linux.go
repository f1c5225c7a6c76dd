package sandbox

import "github.com/jail/jail/internal/egress"

// addSecretHosts plans the policy's secrets. It is called only if there are
// any. It returns the hosts to allow, in the forms of Policy.AllowNet.
func (pl *plan) addSecretHosts() (hosts []string, intercept egress.Interceptor, err error) {
	return nil, nil, refuse("cannot keep a secret", "this build cannot", "")
}
