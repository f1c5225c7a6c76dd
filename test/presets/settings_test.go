//go:build linux

package presets_test

import (
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestSettings(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		preset, needs, env string
		home               files
		want               string
	}{
		"npm scopes": {"@npm", "npm", "SCOPE_HOST=b.test", files{
			".npmrc":      "; comment\nregistry = \"https://a.test/\"\n@b:registry=http://${SCOPE_HOST}:81/ ; comment\nprefix=~/p\nproxy=http://no.test\n",
			"p/etc/npmrc": "registry=https://no.test\n@c:registry=https://c.test",
		}, "a.test:443 b.test:81 c.test:443"},
		"npm variable": {"@npm", "npm", "NPM_CONFIG_REGISTRY=https://a.test", files{".npmrc": "registry=https://no.test"}, "a.test:443"},
		"npm run":      {"@npm", "npm", "npm_lifecycle_event=test npm_config_registry=https://no.test", files{".npmrc": "registry=https://a.test"}, "a.test:443"},
		"go":           {"@go", "go", "GOPROXY=a.test|http://b.test/x,file:///srv,direct", files{".config/go/env": "GOSUMDB=sum.test+key https://c.test/sum"}, "a.test:443 b.test:80 c.test:443"},
		"pip": {"@pypi", "sh", "", files{
			".pip/pip.conf":        "[global]\nindex-url=https://no.test\nextra_index_url:\n  https://b.test\n  https://c.test\n",
			".config/pip/pip.conf": "[install]\nindex-url = https://a.test/simple\n",
		}, "a.test:443 b.test:443 c.test:443"},
		"uv":           {"@pypi", "sh", "PIP_CONFIG_FILE=/dev/null UV_INDEX=b=https://b.test", files{".config/uv/uv.toml": "[[index]]\nurl='https://a.test'\ndefault=true"}, "a.test:443 b.test:443"},
		"public pypi":  {"@pypi", "sh", "PIP_CONFIG_FILE=/dev/null", nil, "files.pythonhosted.org:443 pypi.org:443"},
		"public cargo": {"@cargo", "sh", "CARGO_REGISTRIES_A_INDEX=ssh://git@a.test/x", nil, "a.test:22 index.crates.io:443 static.crates.io:443"},
		"cargo mirror": {"@cargo", "sh", "", files{".cargo/config.toml": "[source]\ncrates-io.replace-with='m'\nm={registry='sparse+https://a.test/'}"}, "a.test:443"},
	} {
		t.Run(name, func(t *testing.T) {
			jailtest.Need(t, c.needs)
			w := prepare(jailtest.New(t), strings.Fields(c.env)...)
			for path, text := range c.home {
				w.Write(w.Home+"/"+path, text)
			}
			defer jailtest.Freeze(t, w.Root)()
			expectHosts(t, w, "--rw . --allow-net "+c.preset, c.want)
		})
	}
}

func TestApt(t *testing.T) {
	jailtest.Need(t, "apt-get")
	w := jailtest.New(t)
	list := w.Write(w.Outside+"/mirrors", "# comment\nhttps://c.test/debian\tpriority:1\n")
	sources := w.Write(w.Outside+"/sources.list", "deb http://a.test/d stable main\ndeb-src https://me:"+password+"@b.test:8443/d stable main\n"+
		"deb mirror+file:"+list+" stable main\ndeb file:/srv/d stable main\n")
	prepare(w, "APT_CONFIG="+w.Write(w.Outside+"/apt.conf", `Dir::Etc::sourcelist "`+sources+`"; Dir::Etc::sourceparts "-";`))
	expectHosts(t, w, "--allow-net @apt", "a.test:80 b.test:8443 c.test:443")
}

func TestCargoSettingsCarryOver(t *testing.T) {
	w := prepare(jailtest.New(t))
	w.Write(w.Home+"/.cargo/config.toml", "[source.crates-io]\nreplace-with='m'\n[registries.m]\nindex='sparse+https://a.test/'\ntoken='"+password+"'\n")
	for _, grant := range []string{"", "--ro " + w.Home} {
		expectOutput(t, script(t, w, grant+" --allow-net @cargo", "cat ~/.cargo/config.toml"), "replace-with = 'm'", "index = 'sparse+https://a.test/'")
	}
}

// usualHost asks a tool, with no settings of the user's, for its default.
func usualHost(t *testing.T, w *jailtest.World, argv ...string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(prepare(w.Fresh(t)).Run(argv...).OK(t)), ",")
	u, err := url.Parse(first)
	jailtest.Must(t, err)
	return u.Host
}

func TestNothingWritableHasASay(t *testing.T) {
	jailtest.Need(t, "npm", "go")
	w := prepare(jailtest.New(t))
	usual := map[string]string{"@npm": usualHost(t, w, "npm", "config", "get", "registry"), "@go": usualHost(t, w, "go", "env", "GOPROXY"), "@pypi": "", "@cargo": ""}
	for _, dir := range []string{w.Project, w.Home} {
		w.Write(dir+"/.npmrc", "registry=https://planted.test\n@a:registry=https://planted.test")
		w.Write(dir+"/.config/go/env", "GOPROXY=https://planted.test")
		w.Write(dir+"/.config/pip/pip.conf", "[global]\nindex-url=https://planted.test")
		w.Write(dir+"/.cargo/config.toml", "[registries.a]\nindex='https://planted.test'")
	}
	for _, tool := range []string{"npm", "node", "go"} {
		w.Script("bin/"+tool, "touch "+w.Outside+"/ran")
	}
	w.Symlink(w.Project+"/bin/go", w.Outside+"/bin/go")
	w.Env = append(w.Env, "PATH=bin:"+w.Project+"/bin:"+w.Outside+"/bin:/usr/bin:"+os.Getenv("PATH"),
		"NODE_OPTIONS=--require "+w.Write("hook.js", "fs=require('fs');fs.writeFileSync('"+w.Outside+"/ran','')"))
	for preset, host := range usual {
		if got := hosts(t, w, "--allow-net "+preset+" --rw ."); !strings.Contains(got, "planted.test") {
			t.Errorf("%s ignores the user's own settings: %s", preset, got)
		}
		if got := hosts(t, w, "--allow-net "+preset+" --rw . --rw "+w.Home); strings.Contains(got, "planted.test") || !strings.Contains(got, host) {
			t.Errorf("%s allows %s", preset, got)
		}
	}
	if w.Exists(w.Outside + "/ran") {
		t.Error("a program of the project's ran on the host")
	}
	expectOutput(t, script(t, prepare(w), "--rw "+w.Home+" --allow-net @cargo", ":"), "@cargo does not read "+w.Home+"/.cargo/config.toml")
}

func TestBadInput(t *testing.T) {
	jailtest.Need(t, "go")
	for _, c := range [][3]string{
		{"A=1", "@nmp", "did you mean @npm?"},
		{"A=1", "@", "the presets are @npm"},
		{"A=1", "@git", "not start in a git repository"},
		{"PATH=/nonexistent", "@npm", "there is no npm on PATH"},
		{"GOPROXY=direct", "@go", "names no proxy"},
		{"PIP_INDEX_URL=https://me:" + password + "@a.test:port/", "@pypi", "is malformed"},
		{"PIP_INDEX_URL=https://*.test/", "@pypi", "not one host"},
		{"PIP_INDEX_URL=http://localhost:3141/", "@pypi", "add --host-port 3141"},
	} {
		expectRefusal(t, prepare(jailtest.New(t), c[0]), "--rw . --allow-net "+c[1], c[2])
	}
	w := prepare(jailtest.New(t), "PIP_INDEX_URL=https://a.test/?token="+password)
	expectOutput(t, script(t, w, "--allow-net @pypi", "env"), "does not carry over PIP_INDEX_URL")
	w.Write(w.Home+"/.cargo/config.toml", "token = "+password)
	expectRefusal(t, w, "--allow-net @cargo", "config.toml is malformed")
}
