package main

import "slices"

// A setting is a flag that shapes the policy, as it was given.
type setting struct{ name, value string }

// assemblePolicy loads the files first, so that flags add to them. A profile is
// the most general, and --policy takes the place of the project's jail.toml.
func (in *invocation) assemblePolicy() error {
	for _, name := range in.values("profile") {
		if err := in.policy.LoadProfile(name); err != nil {
			return err
		}
	}
	files := in.values("policy")
	for _, file := range files {
		if err := in.policy.Load(file); err != nil {
			return err
		}
	}
	if len(files) == 0 {
		if err := in.policy.LoadProject("."); err != nil {
			return err
		}
	}
	for _, s := range in.settings {
		if slices.Contains([]string{"profile", "policy"}, s.name) {
			continue
		}
		if err := in.policy.Set(s.name, s.value); err != nil {
			return err
		}
	}
	return nil
}

func (in *invocation) values(name string) (values []string) {
	for _, s := range in.settings {
		if s.name == name {
			values = append(values, s.value)
		}
	}
	return values
}
