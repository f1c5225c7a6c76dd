//go:build linux && heavy

package programs

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
)

// In each test here a chore is due. The tool skips it in jail, and then does it
// unconfined.

func TestNpmLooksForNoUpdate(t *testing.T) {
	w := newUser(t, "npm")
	var asked atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		http.NotFound(rw, r)
	}))
	defer registry.Close()
	w.Mkdir(w.Home + "/.npm")
	w.Write("package.json", `{"scripts": {"test": "sleep 3"}}`) // npm does not wait for the answer
	test := []string{"npm", "test", "--update-notifier", "--registry", registry.URL}

	wantOutput(t, w.Jail(append([]string{"--rw", ".", "--host-port", registry.URL[strings.LastIndex(registry.URL, ":")+1:], "--"}, test...)...))
	if asked.Load() {
		t.Error("npm asked for its latest version in jail")
	}
	w.Run(test...).OK(t)
	if !asked.Load() {
		t.Error("npm asks for nothing unconfined either")
	}
}

func TestGoTrimsNoCache(t *testing.T) {
	w := newUser(t, "go")
	w.Write("go.mod", "module example\n")
	w.Write("example.go", "package example\n")
	w.Run("go", "telemetry", "off").OK(t)
	old := time.Now().AddDate(0, -1, 0)
	entry := w.Write(w.Home+"/.cache/go-build/00/unused-d", "")
	jailtest.Must(t, os.Chtimes(entry, old, old))
	w.Write(w.Home+"/.cache/go-build/trim.txt", strconv.FormatInt(old.Unix(), 10))

	wantOutput(t, w.Jail("--rw", ".", "--", "sh", "-c", `go build && ls "$0"`, entry))
	w.Run("go", "build").OK(t)
	if w.Exists(entry) {
		t.Error("go trims nothing unconfined either")
	}
}

func TestGoCountsNothing(t *testing.T) {
	w := newUser(t, "go")
	w.Write(w.Home+"/.config/go/telemetry/mode", "local")
	// A fresh token keeps the control from leaving a process behind.
	w.Write(w.Home+"/.config/go/telemetry/local/upload.token", "")
	const counters = "go version >/dev/null; find ~/.config/go -name '*.count'"
	if found := w.Jail("--rw", ".", "--", "sh", "-ec", counters).OK(t); found != "" {
		t.Errorf("go keeps counters in jail: %s", found)
	}
	if w.Run("sh", "-ec", counters).OK(t) == "" {
		t.Error("go keeps no counters unconfined either")
	}
}
