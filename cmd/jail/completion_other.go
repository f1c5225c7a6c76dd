//go:build !linux

package main

import "github.com/jail/jail/sandbox"

func presetNames() []string { return nil }

func keptWork(sandbox.WorkKind) completion { return completion{source: fromList} }
