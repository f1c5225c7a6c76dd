package sandbox

// claimWork makes or resumes the policy's worktree or draft.
func (*session) claimWork(Policy) error { return nil }

// addWork grants the worktree, or lays the draft over its folder.
func (pl *plan) addWork() error {
	if pl.policy.Worktree != "" || pl.policy.Draft != "" {
		return refuse("cannot keep work for review", "this build cannot", "")
	}
	return nil
}
