package spelling

import "testing"

func TestNearest(t *testing.T) {
	candidates := []string{"rw", "ro", "hide", "home", "allow-net", "policy", "probe", "timeout"}
	for word, want := range map[string]string{
		"home":         "home",
		"rww":          "rw",
		"hdie":         "hide",
		"polcy":        "policy",
		"ALLOW_NET":    "allow-net",
		"time":         "timeout",
		"timeout-secs": "timeout",
		"":             "",
		"r":            "",
		"ls":           "",
		"make":         "",
		"verbose":      "",
	} {
		if got, ok := Nearest(word, candidates); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v, want %q", word, got, ok, want)
		}
	}
	if got, ok := Nearest("word", nil); ok {
		t.Errorf("found %q among nothing", got)
	}
}

func TestDistance(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want int
	}{
		{"", "", 0}, {"", "abc", 3}, {"abc", "abc", 0}, {"abc", "ac", 1}, {"abc", "axc", 1},
		{"abc", "acb", 1}, {"abcd", "badc", 2}, {"kitten", "sitting", 3},
	} {
		if there, back := distance(c.a, c.b), distance(c.b, c.a); there != c.want || back != c.want {
			t.Errorf("between %q and %q: %d and %d, want %d", c.a, c.b, there, back, c.want)
		}
	}
}
