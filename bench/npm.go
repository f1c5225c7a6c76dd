//go:build linux

package main

import (
	"errors"
	"os"
)

func init() { measures["npm"] = measureNpm }

// measureNpm runs a test that does nothing, for a user whose npm has looked for
// an update this week, and so asks no registry.
func measureNpm(w *world) ([]comparison, error) {
	err := errors.Join(
		w.write("package.json", `{"scripts": {"test": "node -e 0"}}`),
		os.MkdirAll(w.home+"/.npm/_cacache", 0o755),
		os.WriteFile(w.home+"/.npm/_update-notifier-last-checked", nil, 0o644),
	)
	return []comparison{w.overhead(job{what: "npm test", argv: []string{"npm", "test"}})}, err
}
