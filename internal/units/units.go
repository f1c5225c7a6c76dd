// Package units reads and writes sizes and durations as people spell them.
package units

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

var (
	errNotPositive = errors.New("it has to be more than zero")
	errTooLarge    = errors.New("it is too large")
	errNoUnit      = errors.New("it has no unit")
	errNoNumber    = errors.New("it is not a number")
)

// ParseSize reads a number of bytes such as 512m, 512MB or 1.5GiB. Every unit
// is a power of 1024, as in Docker.
func ParseSize(text string) (int64, error) {
	number, unit, err := split(text)
	if err != nil {
		return 0, err
	}
	if unit == "" {
		return 0, errNoUnit
	}
	power := strings.Index("bkmgt", unit[:1])
	if rest := unit[1:]; power < 0 || rest != "" && (power == 0 || rest != "b" && rest != "ib" && rest != "i") {
		return 0, errors.New("its unit is not B, K, M, G or T")
	}
	return whole(math.Ldexp(number, 10*power), 1<<50)
}

// ParseCount reads a whole number, up to a limit. It may end in k or M for
// thousands or millions.
func ParseCount(text string, limit int64) (int64, error) {
	number, unit, err := split(text)
	if err != nil {
		return 0, err
	}
	switch unit {
	case "":
	case "k":
		number = math.Round(number * 1e3)
	case "m":
		number = math.Round(number * 1e6)
	default:
		return 0, errNoNumber
	}
	if number != math.Trunc(number) {
		return 0, errors.New("it is not a whole number")
	}
	return whole(number, limit)
}

// ParseNumber reads a decimal number.
func ParseNumber(text string) (float64, error) {
	number, unit, err := split(text)
	if err == nil && unit != "" {
		err = errNoNumber
	}
	return number, err
}

// ParseDuration reads a duration such as 90s, 10min, 1h30m or 2d.
func ParseDuration(text string) (time.Duration, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "-") {
		return 0, errNotPositive
	}
	var total float64
	for rest := strings.ToLower(strings.ReplaceAll(text, " ", "")); rest != ""; {
		digits, tail := span(rest, "0123456789.")
		unit, tail := span(tail, "abcdefghijklmnopqrstuvwxyz")
		number, err := strconv.ParseFloat(digits, 64)
		if err != nil {
			return 0, errNoNumber
		}
		length := lengthOf(unit)
		switch {
		case unit == "" && number > 0:
			return 0, errNoUnit
		case unit != "" && length == 0:
			return 0, errors.New("its unit is not ms, s, m, h or d")
		}
		total, rest = total+number*float64(length), tail
	}
	const century = 100 * 365 * 24 * time.Hour
	nanoseconds, err := whole(total, int64(century))
	return time.Duration(nanoseconds), err
}

func lengthOf(unit string) time.Duration {
	switch unit {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return 0
}

// FormatSize spells a size so that [ParseSize] reads it back, to three digits.
func FormatSize(bytes int64) string {
	size, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	scale := math.Pow(10, max(0, 2-math.Floor(math.Log10(max(size, 1)))))
	return strconv.FormatFloat(math.Round(size*scale)/scale, 'f', -1, 64) + units[0]
}

// FormatDuration spells a duration with no needless digits.
func FormatDuration(d time.Duration) string {
	text := d.Round(time.Millisecond).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// split reads a positive number, and returns what follows it in lower case.
func split(text string) (number float64, unit string, err error) {
	digits, unit := span(strings.TrimSpace(text), "-0123456789.")
	if number, err = strconv.ParseFloat(digits, 64); errors.Is(err, strconv.ErrRange) {
		return 0, "", errTooLarge
	} else if err != nil {
		return 0, "", errNoNumber
	}
	if number <= 0 {
		return 0, "", errNotPositive
	}
	return number, strings.ToLower(strings.TrimSpace(unit)), nil
}

// span splits text after its leading characters that are in set.
func span(text, set string) (head, tail string) {
	tail = strings.TrimLeft(text, set)
	return text[:len(text)-len(tail)], tail
}

func whole(number float64, limit int64) (int64, error) {
	switch {
	case number < 1:
		return 0, errNotPositive
	case number > float64(limit):
		return 0, errTooLarge
	}
	return int64(number), nil
}
