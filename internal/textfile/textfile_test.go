package textfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestClean(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"plain":         {"é\nb\n", "é\nb\n"},
		"BOM and CRLF":  {"\ufeffé\r\nb\r\n", "é\nb\n"},
		"mixed ends":    {"é\r\nb\n", "é\nb\n"},
		"CR":            {"é\rb\r", "é\nb\n"},
		"CR among LF":   {"# a\rb\n", "# a\rb\n"},
		"UTF-16 little": {"\xff\xfe\xe9\x00\r\x00\n\x00", "é\n"},
		"UTF-16 big":    {"\xfe\xff\x00\xe9\xd8\x3d\xde\x00", "é😀"},
	} {
		if got := string(Clean([]byte(c.data))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestReadTakesUpToOneMiB(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	for size, ok := range map[int]bool{0: true, maxSize: true, maxSize + 1: false} {
		if err := os.WriteFile(name, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		if data, err := Read(name); (err == nil) != ok || ok && len(data) != size {
			t.Errorf("of %d bytes it read %d, with the error %v", size, len(data), err)
		}
	}
}
