//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// describeMachine returns the line that goes above the table. It has the load
// from before the measures add their own.
func describeMachine() (string, error) {
	var system unix.Utsname
	cpus, cpusErr := os.ReadFile("/proc/cpuinfo")
	loads, loadsErr := os.ReadFile("/proc/loadavg")
	if err := errors.Join(cpusErr, loadsErr, unix.Uname(&system)); err != nil {
		return "", err
	}
	model := runtime.GOARCH // arm64 gives no name
	if found := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpus); found != nil {
		model = string(found[1])
	}
	release, _, _ := strings.Cut(unix.ByteSliceToString(system.Release[:]), "-")
	load, _, _ := strings.Cut(string(loads), " ")
	return fmt.Sprintf("%s, %d cores, Linux %s, %s, load %s at the start", model, runtime.NumCPU(), release, runtime.Version(), load), nil
}
