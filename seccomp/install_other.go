//go:build !linux

package seccomp

import "errors"

// Install returns [errors.ErrUnsupported]: only Linux has seccomp.
func (p Program) Install() error {
	return errors.ErrUnsupported
}
