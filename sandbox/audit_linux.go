package sandbox

import "github.com/jail/jail/nsexec"

type auditor struct{}

func (pl *plan) addAudit() error {
	if pl.policy.Audit != "" || pl.policy.Observe != nil {
		return refuse("cannot keep an audit log", "this build cannot", "")
	}
	return nil
}

func (*auditor) admit(nsexec.Command, []int) (int, error) { return 0, nil }
func (*auditor) ended(int, *Result, error)                {}
func (*auditor) used(_, _ string)                         {}
func (*auditor) widen(string) error                       { return nil }
