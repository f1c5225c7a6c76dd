//go:build linux

package presets_test

import (
	"archive/zip"
	"net/http"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
)

// mirror serves the folder of a world of its own, and returns that world.
func mirror(t *testing.T, n *testnet.Net) *jailtest.World {
	m := prepare(jailtest.New(t))
	n.Name("mirror.test", "10.1.2.3")
	n.ServeHTTPS("10.1.2.3:8443", http.FileServer(http.Dir(m.Project)), "mirror.test")
	return m
}

func trusting(w *jailtest.World, n *testnet.Net) *jailtest.World {
	return prepare(w, "SSL_CERT_FILE="+n.Authority(), "NODE_EXTRA_CA_CERTS="+n.Authority(), "GIT_SSL_CAINFO="+n.Authority())
}

func zipped(t *testing.T, files map[string]string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for name, text := range files {
		f, err := archive.Create(name)
		jailtest.Must(t, err)
		_, err = f.Write([]byte(text))
		jailtest.Must(t, err)
	}
	jailtest.Must(t, archive.Close())
	return out.String()
}

func TestNpmInstall(t *testing.T) {
	jailtest.Need(t, "npm", "node", "tar")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		m := mirror(t, n)
		m.Write("package/package.json", `{"name":"answer","version":"1.0.0"}`)
		m.Write("package/index.js", "module.exports = 42")
		m.Run("tar", "czf", "answer.tgz", "package").OK(t)
		m.Write("npm/answer", `{"name":"answer","dist-tags":{"latest":"1.0.0"},
			"versions":{"1.0.0":{"name":"answer","version":"1.0.0","dist":{"tarball":"https://mirror.test:8443/answer.tgz"}}}}`)
		jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
			trusting(w, n).Write(w.Home+"/.npmrc", "registry=https://me:"+password+"@mirror.test:8443/npm/\n//mirror.test:8443/:_authToken="+password+
				"\ncafile="+n.Authority()+"\n")
			w.Write("package.json", `{"dependencies":{"answer":"1"}}`)
			expectOutput(t, script(t, w, "--rw . --allow-net @npm",
				`npm install --no-audit --fetch-retries=0; node -p '"is " + require("answer")'; env; cat "$NPM_CONFIG_USERCONFIG"`), "is 42")
			w.Env = append(w.Env, "TOKEN="+password)
			expectOutput(t, script(t, w, "--allow-net @npm --secret TOKEN@mirror.test:8443", "npm view --fetch-retries=0 answer version"), "1.0.0")
		})
	})
}

func TestGoModDownload(t *testing.T) {
	jailtest.Need(t, "go")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		m := mirror(t, n)
		const module, goMod = "go/example.test/answer/@v/v1.0.0", "module example.test/answer\n"
		m.Write(module+".info", `{"Version":"v1.0.0"}`)
		m.Write(module+".mod", goMod)
		m.Write(module+".zip", zipped(t, map[string]string{"example.test/answer@v1.0.0/go.mod": goMod}))
		jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
			trusting(w, n).Write(w.Home+"/.config/go/env", "GOPROXY=https://me:"+password+"@mirror.test:8443/go,direct\nGOSUMDB=off\n")
			w.Write("go.mod", "module project\ngo 1.21\nrequire example.test/answer v1.0.0\n")
			expectOutput(t, script(t, w, "--rw . --allow-net @go", "go mod download; cat ~/go/pkg/mod/example.test/*/go.mod; go env"), goMod)
		})
	})
}

func TestGitClone(t *testing.T) {
	jailtest.Need(t, "git")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		mirror(t, n).Run("sh", "-ec", `git init -q -b main; echo cloned >file; git add .
			git -c user.name=a -c user.email=a@a.test commit -qm first; git update-server-info`).OK(t)
		jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
			trusting(w, n).Write(w.Home+"/.gitconfig", `[url "https://me:`+password+`@mirror.test:8443/"]`+"\ninsteadOf = git@forge.test:\n")
			w.Run("sh", "-ec", "git init -q; git remote add origin git@forge.test:.git").OK(t)
			w.Write(".env", "A=1") // its mask brings settings of its own
			expectOutput(t, script(t, w, "--rw . --allow-net @git",
				"git fetch -q; git clone -q git@forge.test:.git /tmp/c; cat /tmp/c/file; git check-ignore .env; env"), "cloned\n.env\n")
		})
	})
}

func TestPipInstall(t *testing.T) {
	jailtest.Need(t, "/usr/bin/pip3")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		m := mirror(t, n)
		m.Write("simple/answer/answer-1.0-py3-none-any.whl", zipped(t, map[string]string{
			"answer.py": "print('is 42')", "answer-1.0.dist-info/RECORD": "",
			"answer-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n",
			"answer-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		}))
		w := trusting(jailtest.New(t), n)
		w.Write(w.Home+"/.config/pip/pip.conf", "[global]\nindex-url = https://me:"+password+"@mirror.test:8443/simple\ncert = "+n.Authority()+"\n")
		expectOutput(t, script(t, w, "--rw . --allow-net @pypi", "pip3 install -q --target . answer; python3 answer.py; env"), "is 42")
	})
}
