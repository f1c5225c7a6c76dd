package sandbox

import (
	"math"
	"strconv"

	"github.com/jail/jail/internal/units"
)

// A Limit is one of a policy's bounds, by the name of its flag. Later releases
// may add limits.
type Limit string

// The limits that can end a command, or make it fail.
const (
	LimitTimeout     Limit = "timeout"
	LimitMemory      Limit = "memory"
	LimitPIDs        Limit = "pids"
	LimitScratchSize Limit = "scratch-size"
	LimitMaxOutput   Limit = "max-output"
	LimitMaxTokens   Limit = "max-tokens"
)

// maxPIDs is the kernel's own ceiling.
const maxPIDs = 1 << 22

// setLimit is [Policy.Set] for the limits. It reports whether name is one.
func (p *Policy) setLimit(name, value string) (known bool, err error) {
	var example string
	var count int64
	switch name {
	case "timeout":
		p.Timeout, err = units.ParseDuration(value)
		example = "90s, 10m or 1h30m"
	case "memory":
		p.Memory, err = units.ParseSize(value)
		example = "512M or 1.5G"
	case "scratch-size":
		p.ScratchSize, err = units.ParseSize(value)
		example = "512M or 1.5G"
	case "max-output":
		p.MaxOutput, err = units.ParseSize(value)
		example = "64K or 10M"
	case "cpus":
		p.CPUs, err = units.ParseNumber(value)
		example = "2 or 0.5"
	case "pids":
		count, err = units.ParseCount(value, maxPIDs)
		p.PIDs, example = int(count), "256"
	case "max-parallel":
		count, err = units.ParseCount(value, maxPIDs)
		p.MaxParallel, example = int(count), "4"
	case "max-tokens":
		p.MaxTokens, err = units.ParseCount(value, 1<<50)
		example = "50000 or 2M"
	default:
		return false, nil
	}
	if err != nil {
		return true, &SetupError{What: "cannot use --" + name + " " + value, Err: err, Hint: "--" + name + " takes a value such as " + example}
	}
	return true, p.checkLimits()
}

func (p Policy) checkLimits() error {
	const leastMemory, leastScratch, mostCPUs = 4 << 20, 64 << 10, 8192
	switch {
	case min(int64(p.Timeout), p.Memory, p.ScratchSize, p.MaxOutput, p.MaxTokens, int64(p.PIDs), int64(p.MaxParallel)) < 0:
		return refuse("cannot use the limits", "one of them is negative", "leave a limit at zero for none")
	case math.IsNaN(p.CPUs) || p.CPUs != 0 && p.CPUs < 0.01 || p.CPUs > mostCPUs:
		return refuse("cannot use --cpus "+strconv.FormatFloat(p.CPUs, 'f', -1, 64), "it is out of range", "--cpus takes from 0.01 to 8192")
	case p.PIDs > maxPIDs:
		return refuse("cannot use --pids "+strconv.Itoa(p.PIDs), "it is too large", "--pids takes a value such as 256")
	case p.Memory != 0 && p.Memory < leastMemory:
		return refuse("cannot use "+p.spell(LimitMemory), "no program could start in so little", "give at least 4M")
	case p.ScratchSize != 0 && p.ScratchSize < leastScratch:
		return refuse("cannot use "+p.spell(LimitScratchSize), "the jail's own files need more", "give at least 64K")
	}
	return nil
}

// spell returns a limit as the flag that sets it.
func (p Policy) spell(limit Limit) string {
	return "--" + string(limit) + " " + p.limitValues()[string(limit)]
}

// limitValues returns the limits that are set, by name, as their flags take them.
func (p Policy) limitValues() map[string]string {
	values := map[string]string{}
	for _, limit := range [...]struct {
		name  string
		set   bool
		value string
	}{
		{"timeout", p.Timeout > 0, units.FormatDuration(p.Timeout)},
		{"memory", p.Memory > 0, units.FormatSize(p.Memory)},
		{"cpus", p.CPUs > 0, strconv.FormatFloat(p.CPUs, 'f', -1, 64)},
		{"pids", p.PIDs > 0, strconv.Itoa(p.PIDs)},
		{"scratch-size", p.ScratchSize > 0, units.FormatSize(p.ScratchSize)},
		{"max-output", p.MaxOutput > 0, units.FormatSize(p.MaxOutput)},
		{"max-parallel", p.MaxParallel > 0, strconv.Itoa(p.MaxParallel)},
		{"max-tokens", p.MaxTokens > 0, strconv.FormatInt(p.MaxTokens, 10)},
	} {
		if limit.set {
			values[limit.name] = limit.value
		}
	}
	return values
}
