//go:build linux && heavy

package release

import (
	"strings"
	"testing"
)

func TestAPICheck(t *testing.T) {
	const (
		policy = "type Policy struct{ Paths []string }\n"
		open   = "func Open(name string) error { return nil }\n"
	)
	repository := t.TempDir()
	write(t, repository+"/go.mod", "module example.com/scratch\n\ngo 1.26\n")
	write(t, repository+"/sandbox/api.go", "package sandbox\n"+policy+open)
	run(t, repository, "git", "init", "-q")
	baseline := "Baseline: `" + commit(t, repository) + "`\n"

	for _, c := range []struct {
		name, page, source string
		status             int
		says               string
	}{
		{"no baseline yet", "Baseline: none\n", policy, 0, "names no baseline"},
		{"an addition", baseline, policy + open + "func Close() {}\n", 0, "keeps the API"},
		{"a removal", baseline, policy, 1, "Open: removed"},
		{"another type", baseline, "type Policy struct{ Paths []int }\n" + open, 1, "Policy.Paths: changed"},
		{"code that does not build", baseline, "func (", 1, "api.go"},
		{"a lost line", "", policy, 1, "needs one line"},
		{"two lines", "Baseline: none\n" + baseline, policy, 1, "needs one line"},
		{"a name that moves", "Baseline: HEAD\n", policy, 1, "needs one line"},
		{"an unknown commit", "Baseline: 0123456789ab\n", policy, 1, "not in this clone"},
	} {
		write(t, repository+"/docs/compatibility.md", "# Compatibility\n\n"+c.page)
		write(t, repository+"/sandbox/api.go", "package sandbox\n"+c.source)
		result := try(t, "../..", "scripts/check-api", repository)
		if result.Status != c.status || !strings.Contains(result.Stdout+result.Stderr, c.says) {
			t.Errorf("%s: want status %d and %q: %v", c.name, c.status, c.says, result)
		}
	}
}
