//go:build !linux

package sandbox

import "context"

func listWork(context.Context) ([]*Work, error)                         { return nil, errNotLinux }
func recoverAll(context.Context) ([]Notice, error)                      { return nil, errNotLinux }
func findWork(context.Context, string) (*Work, error)                   { return nil, errNotLinux }
func pruneWork(context.Context, PruneOptions) ([]string, error)         { return nil, errNotLinux }
func diffWork(context.Context, string) ([]Change, error)                { return nil, errNotLinux }
func applyWork(context.Context, string, ApplyOptions) ([]Notice, error) { return nil, errNotLinux }
func discardWork(context.Context, string) ([]Notice, error)             { return nil, errNotLinux }
