package example

import (
	"os"
	"testing"
)

func TestTemporaryFile(t *testing.T) {
	if err := os.WriteFile(t.TempDir()+"/file", nil, 0o600); err != nil {
		t.Fatal(err)
	}
}
