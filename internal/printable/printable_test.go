package printable

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"":               "",
		`a "b" 'c' \d`:   `a "b" 'c' \d`,
		"é 日本 \ufffd":    "é 日本 \ufffd",
		"a\nb\r\t":       `a\nb\r\t`,
		"\x1b[31m":       `\x1b[31m`,
		"\x00\x7f":       `\x00\x7f`,
		"\u009b\u2028":   `\u009b\u2028`,
		"a\u202eb\u200b": `a\u202eb\u200b`,
		"\xff\xe6\x97":   `\xff\xe6\x97`,
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzPrintable(f *testing.F) {
	f.Add("a\x1b\n\xff\u202e'")
	f.Fuzz(func(t *testing.T, text string) {
		for _, got := range []string{Line(text), Shell(text)} {
			if !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return !strconv.IsPrint(r) }) {
				t.Errorf("%q became %q", text, got)
			}
			// Messages quote a word first, and are escaped as a whole afterwards.
			if again := Line(got); again != got {
				t.Errorf("%q was escaped again, to %q", got, again)
			}
		}
	})
}

func TestShellQuotesOnlyWhenItMust(t *testing.T) {
	for word, want := range map[string]string{"/a/b-c_1.d": "/a/b-c_1.d", "": "''", "a b": "'a b'"} {
		if got := Shell(word); got != want {
			t.Errorf("Shell(%q) = %s, want %s", word, got, want)
		}
	}
}

func TestShellReadsItBack(t *testing.T) {
	words := []string{"", "~", "~/a", "#a", "{a,b}", "$HOME", "$(echo)", "it's", `a\`, `\n` + "\n", "\n'", "\x1b1", "\x01f", "é\xff", "\u202e"}
	for c := 1; c < 256; c++ {
		words = append(words, string([]byte{'a', byte(c), 'a'}))
	}
	script := `printf '%s\0'`
	for _, word := range words {
		script += " " + Shell(word)
	}
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"HOME=/nowhere", "LC_ALL=C"}
	out, err := cmd.Output()
	got := strings.Split(string(out), "\x00")
	if err != nil || len(got) != len(words)+1 {
		t.Fatalf("bash printed %q, %v", out, err)
	}
	for i, word := range words {
		if got[i] != word {
			t.Errorf("bash read %s as %q, want %q", Shell(word), got[i], word)
		}
	}
}
