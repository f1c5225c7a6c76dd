//go:build linux

package limits_test

import (
	"errors"
	"math"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestBadValues(t *testing.T) {
	t.Parallel()
	w := jailtest.New(t)
	for flag, values := range map[string]map[string]string{
		"--timeout":      {"30": "no unit", "0s": "more than zero", "-1m": "more than zero", "999999d": "too large", "soon": "not a number"},
		"--memory":       {"512": "no unit", "0G": "more than zero", "-1G": "more than zero", "9999T": "too large", "1M": "at least 4M"},
		"--scratch-size": {"1000": "no unit", "0": "more than zero", "1K": "at least 64K", "1X": "its unit"},
		"--max-output":   {"10": "no unit", "-1K": "more than zero", "9999T": "too large"},
		"--cpus":         {"0": "more than zero", "0.001": "out of range", "10000": "out of range", "50%": "not a number"},
		"--pids":         {"0": "more than zero", "1.5": "whole number", "5M": "too large"},
		"--max-parallel": {"0": "more than zero", "-2": "more than zero", "all": "not a number"},
	} {
		for value, why := range values {
			says(t, w.Jail(flag, value, "--rw", ".", "--", "touch", "ran"), 125, "jail: cannot use "+flag, why, "hint: ")
		}
	}
	if w.Exists("ran") {
		t.Error("a command ran")
	}
}

func TestBadFields(t *testing.T) {
	ctx := asHost(t)
	for _, policy := range []sandbox.Policy{
		{Timeout: -1}, {MaxOutput: -1}, {ScratchSize: -1}, {ScratchSize: 1}, {MaxParallel: -1},
		{Memory: -1}, {Memory: 512}, {PIDs: -1}, {PIDs: 1 << 30}, {CPUs: -1}, {CPUs: math.NaN()}, {CPUs: math.Inf(1)},
	} {
		err := policy.Command(ctx, "true").Run()
		if _, ok := errors.AsType[*sandbox.SetupError](err); !ok {
			t.Errorf("%+v gave %v", policy, err)
		}
	}
}
