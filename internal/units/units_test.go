package units

import (
	"strings"
	"testing"
	"time"
)

func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q = %v, %v; want an error with %q", text, got, err, want)
		}
	}
}

var enormous = strings.Repeat("9", 400)

func TestParseSize(t *testing.T) {
	checkParser(t, ParseSize, map[string]int64{
		"100B": 100, "64k": 64 << 10, "512m": 512 << 20, "512MB": 512 << 20, "512Mi": 512 << 20,
		"1.5GiB": 3 << 29, ".5G": 1 << 29, "2 g": 2 << 30, "1T": 1 << 40, "1024T": 1 << 50,
	}, map[string]string{
		"512": "no unit", "0": "more than zero", "0M": "more than zero", "-1G": "more than zero", "0.1B": "more than zero",
		"1025T": "too large", enormous + "B": "too large",
		"": "not a number", "G": "not a number", "1.2.3G": "not a number", "NaN": "not a number", "inf": "not a number",
		"1X": "unit", "1bb": "unit", "1Gbit": "unit", "1,5G": "unit", "1e3M": "unit", "1G1M": "unit", "1é": "unit",
	})
}

func TestParseCount(t *testing.T) {
	checkParser(t, func(text string) (int64, error) { return ParseCount(text, 5_000_000) }, map[string]int64{
		"1": 1, "512": 512, "50k": 50_000, "1.1K": 1100, "2M": 2_000_000, "5000000": 5_000_000,
	}, map[string]string{
		"0": "more than zero", "-3": "more than zero", "1.5": "whole", "5000001": "too large", enormous: "too large",
		"": "not a number", "many": "not a number", "1G": "not a number", "1,000": "not a number",
	})
}

func TestParseNumber(t *testing.T) {
	checkParser(t, ParseNumber, map[string]float64{"2": 2, "1.5": 1.5, ".25": 0.25}, map[string]string{
		"0": "more than zero", "-1": "more than zero", enormous: "too large",
		"": "not a number", "50%": "not a number", "500m": "not a number", "1,5": "not a number", "NaN": "not a number",
	})
}

func TestParseDuration(t *testing.T) {
	checkParser(t, ParseDuration, map[string]time.Duration{
		"250ms": 250 * time.Millisecond, "90s": 90 * time.Second, "1.5s": 1500 * time.Millisecond, "10min": 10 * time.Minute,
		"1h30m": 90 * time.Minute, "1h 30m": 90 * time.Minute, "2 Hours": 2 * time.Hour, "2d": 48 * time.Hour, "1m0s": time.Minute,
	}, map[string]string{
		"30": "no unit", "1h30": "no unit", "0": "more than zero", "0s": "more than zero", "-5s": "more than zero",
		"99999d": "too large", "1w": "unit", "1:30": "unit", "s": "not a number", "1h-5m": "not a number",
	})
}

func TestFormatSize(t *testing.T) {
	for bytes, want := range map[int64]string{
		0: "0B", 999: "999B", 1024: "1KiB", 1536: "1.5KiB", 412 << 20: "412MiB", 1_300_000: "1.24MiB", 1 << 50: "1024TiB",
	} {
		if got := FormatSize(bytes); got != want {
			t.Errorf("%d = %q, want %q", bytes, got, want)
		}
	}
	for bytes := int64(1); bytes < 1<<50; bytes = bytes*3 + 1 {
		if back, err := ParseSize(FormatSize(bytes)); err != nil || max(back-bytes, bytes-back) > bytes/200 {
			t.Errorf("%d came back from %q as %d, %v", bytes, FormatSize(bytes), back, err)
		}
	}
}

func TestFormatDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", 1500 * time.Microsecond: "2ms", 10 * time.Second: "10s", 10 * time.Minute: "10m", 70 * time.Second: "1m10s",
		time.Hour: "1h", 70 * time.Minute: "1h10m", time.Hour + time.Second: "1h0m1s",
	} {
		if got := FormatDuration(d); got != want {
			t.Errorf("%v = %q, want %q", d, got, want)
		}
	}
}
