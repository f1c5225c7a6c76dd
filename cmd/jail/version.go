package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by the linker in a release.
var version string

func versionName() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}

func runVersion(context.Context, *invocation) (int, error) {
	return 0, printText(fmt.Sprintf("jail %s %s/%s\n", versionName(), runtime.GOOS, runtime.GOARCH))
}
