//go:build linux

package budget_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// The jail's first process starts only after the imports of nsexec have been
// initialised. This test is here because it needs the go command and its module
// cache, which the second run of that package's tests, as another user, lacks.
func TestStageImportsStayLight(t *testing.T) {
	jailtest.Need(t, "go")
	out, err := exec.Command("go", "list", "-deps", "../../nsexec").Output()
	jailtest.Must(t, err)
	imports := strings.Fields(string(out))
	if !slices.Contains(imports, "syscall") {
		t.Fatalf("go list printed %v", imports)
	}
	for _, heavy := range []string{"os/exec", "net", "crypto", "encoding/json", "regexp"} {
		if slices.Contains(imports, heavy) {
			t.Errorf("nsexec imports %s", heavy)
		}
	}
}
