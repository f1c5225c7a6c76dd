//go:build linux

package defaults

import (
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestEnvironment(t *testing.T) {
	s := newScratch(t)
	passes := "PATH=/secret=x/bin LANG=C LC_ALL=C TZ=UTC CI= NVM_DIR=/nvm GOMODCACHE=/mod SSL_CERT_FILE=/ca.pem ASDF_NODEJS_VERSION=22 " +
		"GOFLAGS=-mod=mod GOPRIVATE=example.com/tokens LS_COLORS=di=01;34:*.key=01 PYTHONPATH=/src/tokenizer:/src/b"
	s.setenv("LANG=old " + passes + " GOPROXY=https://ann:pw@proxy.example,direct malformed")
	drops := "AWS_SECRET_ACCESS_KEY SSH_AUTH_SOCK DISPLAY TMPDIR HTTPS_PROXY XDG_RUNTIME_DIR LD_PRELOAD LC_PASSWORD CARGO_REGISTRY_TOKEN MISE_GITHUB_TOKEN OTHER"
	for name := range strings.FieldsSeq(drops) {
		s.setenv(name + "=x")
	}
	s.setenv("LDFLAGS=-DAPI_KEY=madeup")
	passed, dropped := Environment(s.Host)
	s.expectList("passed", passed, passes+" GOPROXY=https://proxy.example,direct")
	s.expectList("dropped", dropped, drops+" LDFLAGS")
}

func TestGoEnvFile(t *testing.T) {
	s := newScratch(t, "~/.config/go/env = GOFLAGS=-mod=mod\nGOPROXY=https://ann:pw@proxy.example\nGOOS=js\nGOAUTH=netrc\nLD_PRELOAD=x\n")
	s.setenv("GOOS=linux GOFLAGS=")
	passed, _ := Environment(s.Host)
	s.expectList("passed", passed, "GOFLAGS=-mod=mod GOPROXY=https://proxy.example GOOS=linux")

	must(t, syscall.Mkfifo(s.abs("^/pipe"), 0o600))
	for _, file := range []string{"off", "^/pipe"} {
		s.setenv("GOENV=" + file)
		passed, _ = Environment(s.Host)
		s.expectList(file, passed, "GOOS=linux GOFLAGS=")
	}
}

func TestNoAllowedNameLooksSecret(t *testing.T) {
	var allowed []string
	for _, list := range passedVariables {
		allowed = slices.AppendSeq(allowed, list.all())
	}
	for _, tool := range toolchains {
		allowed = slices.AppendSeq(allowed, tool.root.variables())
	}
	for _, name := range allowed {
		if secretName(name) {
			t.Errorf("%s passes", name)
		}
	}
}

func TestWithoutLogins(t *testing.T) {
	for text, want := range map[string]string{
		"https://token@a.example/x":                     "https://a.example/x",
		"https://u:p@ss@a.example":                      "https://a.example",
		"https://u:p/w@a.example/x":                     "https://a.example/x",
		"https://u:p@a.example/@scope":                  "https://a.example/@scope",
		"https://a.example,https://u:p@b.example|off":   "https://a.example,https://b.example|off",
		"https://u:p@a.example https://v:q@b.example/x": "https://a.example https://b.example/x",
		"https://a.example:8443/@scope":                 "https://a.example:8443/@scope",
		"ssh://git@a.example/index":                     "ssh://git@a.example/index",
		"ann@a.example":                                 "ann@a.example",
	} {
		if got := withoutLogins(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestHoldsSecret(t *testing.T) {
	for text, want := range map[string]bool{
		"//registry.example/:_authToken=madeup":         true,
		"[registry]\ntoken = \"madeup\"":                true,
		"\"Password\": \"madeup\"":                      true,
		"<server><password>madeup</password>":           true,
		"extraheader = Authorization: Basic bWFkZXVw":   true,
		"index-url = https://u:p@a.example":             true,
		"-X main.x=ghp_" + strings.Repeat("Made0up", 5): true,
		"[credential]\nhelper = cache":                  false,
		"credential-provider = \"cargo:token\"":         false,
		"/src/sk-learn-experiments-and-more":            false,
		"[tools]\nnode = \"22\"":                        false,
	} {
		if got := holdsSecret(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
