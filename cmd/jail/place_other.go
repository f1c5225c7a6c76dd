//go:build !linux

package main

// useWithoutLinks has nothing to guard against where no jail can run.
func useWithoutLinks(name string, use func(place string) error) error { return use(name) }
