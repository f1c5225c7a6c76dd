//go:build !linux

package sandbox

func (*session) allow(string) error { return errNotLinux }
