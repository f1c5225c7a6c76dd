//go:build linux && heavy

package programs

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// Each test here warms a cache from a registry of its own, which the jail
// cannot reach, so only the cache can supply the dependency.

func TestGoCaches(t *testing.T) {
	w := newUser(t, "go")
	var archive bytes.Buffer
	module := zip.NewWriter(&archive)
	file, err := module.Create("example.test/answer@v1.0.0/answer.go")
	jailtest.Must(t, err)
	_, err = io.WriteString(file, "package answer\n\nconst Value = 42\n")
	jailtest.Must(t, err)
	jailtest.Must(t, module.Close())
	versions := w.Outside + "/example.test/answer/@v/"
	w.Write(versions+"v1.0.0.zip", archive.String())
	w.Write(versions+"v1.0.0.mod", "module example.test/answer\n")
	w.Write(versions+"v1.0.0.info", `{"Version": "v1.0.0"}`)

	copyProject(t, w, "go")
	w.Write("use_test.go", "package example\n\nimport _ \"example.test/answer\"\n")
	w.Run("sh", "-ec", `
		go telemetry off
		GOPROXY="file://$0" GOSUMDB=off go get example.test/answer@v1.0.0
		go test ./...`, w.Outside).OK(t)
	defer wantUnchanged(t, w.Home)()

	const compiler = "/compile -o "
	warm := w.Jail("--rw", ".", "--", "go", "test", "-x", "-count=1", "./...")
	wantOutput(t, warm, "ok  \texample")
	if n := strings.Count(warm.Stderr, compiler); n > 0 {
		t.Errorf("go compiled %d packages again", n)
	}

	w.Write("new.go", "package example\n")
	wantOutput(t, w.Jail("--rw", ".", "--", "go", "test", "-x", "./..."), "ok  \texample", compiler)
	wantOutput(t, w.Jail("--rw", ".", "--", "go", "clean", "-cache"))
}

func TestCargoCache(t *testing.T) {
	w := newUser(t, "cargo", "git", "tar")
	registry := serve(t, w.Outside)
	w.Write(w.Outside+"/answer-1.0.0/Cargo.toml", "[package]\nname = \"answer\"\nversion = \"1.0.0\"\n")
	w.Write(w.Outside+"/answer-1.0.0/src/lib.rs", "pub const VALUE: i32 = 42;\n")
	crate := w.Outside + "/answer.crate"
	w.Run("tar", "-C", w.Outside, "-czf", crate, "answer-1.0.0").OK(t)
	index := w.Outside + "/index"
	w.Write(index+"/config.json", fmt.Sprintf(`{"dl": "%s/{crate}.crate"}`, registry.URL))
	w.Write(index+"/an/sw/answer", fmt.Sprintf(
		`{"name": "answer", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, sha256.Sum256([]byte(w.Read(crate)))))

	copyProject(t, w, "rust")
	w.Write("Cargo.toml", w.Read("Cargo.toml")+"[dependencies]\nanswer = { version = \"1\", registry = \"own\" }\n")
	w.Write(".cargo/config.toml", fmt.Sprintf("[registries.own]\nindex = %q\n", "file://"+index))
	w.Run("sh", "-ec", `
		git -C "$0" init -q
		git -C "$0" add .
		git -C "$0" -c user.name=Test -c user.email=test@example.test commit -qm Index
		cargo test
		rm -r target`, index).OK(t)
	registry.Close()
	defer wantUnchanged(t, w.Home)()

	wantOutput(t, w.Jail("--rw", ".", "--", "cargo", "test", "--offline"), "Compiling answer v1.0.0", "test adds ... ok")
}

func TestNpmCache(t *testing.T) {
	w := newUser(t, "npm", "tar")
	registry := serve(t, w.Outside)
	w.Write(w.Outside+"/package/package.json", `{"name": "answer", "version": "1.0.0"}`)
	w.Write(w.Outside+"/package/index.js", "module.exports = 42;\n")
	w.Run("tar", "-C", w.Outside, "-czf", w.Outside+"/answer.tgz", "package").OK(t)
	w.Write("package.json", "{}")
	w.Run("sh", "-c", `npm install --no-audit "$0" && rm -r node_modules`, registry.URL+"/answer.tgz").OK(t)
	registry.Close()
	defer wantUnchanged(t, w.Home)()

	wantOutput(t, w.Jail("--rw", ".", "--", "npm", "ci", "--offline"), "added 1 package")
	wantOutput(t, w.Jail("--rw", ".", "--", "node", "-p", "require('answer')"), "42\n")
}

func TestCcache(t *testing.T) {
	w := newUser(t, "ccache", "gcc")
	w.Write("answer.c", "int answer = 42;\n")
	w.Run("ccache", "gcc", "-c", "answer.c").OK(t)
	defer wantUnchanged(t, w.Home)()

	wantOutput(t, w.Jail("--rw", ".", "--", "sh", "-c", "ccache gcc -c answer.c && ccache --print-stats"), "direct_cache_hit\t1")
}

func serve(t *testing.T, dir string) *httptest.Server {
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server
}

// wantUnchanged returns a function that fails the test if any name, mode, time
// or content under dir has changed meanwhile.
func wantUnchanged(t *testing.T, dir string) func() {
	before := snapshot(t, dir)
	return func() {
		for path, state := range snapshot(t, dir) {
			if state != before[path] {
				t.Errorf("%s was made or changed", path)
			}
			delete(before, path)
		}
		for path := range before {
			t.Errorf("%s was removed", path)
		}
	}
}

func snapshot(t *testing.T, dir string) map[string]string {
	states := map[string]string{}
	jailtest.Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		states[path] = fmt.Sprint(info.Mode(), info.ModTime(), sha256.Sum256(content))
		return err
	}))
	return states
}
