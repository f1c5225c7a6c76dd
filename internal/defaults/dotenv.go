package defaults

import (
	"os"
	"path/filepath"
	"strings"
)

// dotEnvExamples mark a .env file that is meant to be shared.
const dotEnvExamples names = "example examples sample template tmpl tpl dist defaults schema"

// DotEnvs returns the files of secrets among names, the listing of dir.
func DotEnvs(dir string, names []string) (found []Entry) {
	for _, name := range names {
		if !isDotEnv(name) {
			continue
		}
		// A folder of this name is a Python environment.
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() || os.IsPermission(err) {
			found = append(found, Entry{path, "the project's secrets"})
		}
	}
	return found
}

func isDotEnv(name string) bool {
	suffixes, ok := strings.CutPrefix(name, ".env.")
	if !ok {
		return name == ".env"
	}
	for suffix := range strings.SplitSeq(suffixes, ".") {
		if dotEnvExamples.has(strings.ToLower(suffix)) {
			return false
		}
	}
	return true
}
