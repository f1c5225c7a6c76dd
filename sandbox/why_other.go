//go:build !linux

package sandbox

func why(Policy, string) (*Answer, error) { return nil, errNotLinux }
