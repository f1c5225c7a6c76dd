package defaults

import (
	"slices"
	"strings"
)

// passedVariables is the allowlist. The variables in the table of toolchains
// pass as well.
var passedVariables = []names{
	// Who the user is, and their programs.
	"PATH HOME USER LOGNAME SHELL EDITOR VISUAL PAGER MANPAGER MANPATH LESS",
	// The terminal and its colours.
	"TERM COLORTERM TERM_PROGRAM TERM_PROGRAM_VERSION TERMINFO_DIRS COLUMNS LINES",
	"NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE COLORFGBG LS_COLORS",
	// Language and time. LC_* is spelled out, because people use other such names to get data through ssh.
	"LANG LANGUAGE LC_ALL LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT LC_MESSAGES",
	"LC_MONETARY LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME LOCALE_ARCHIVE TZ TZDIR",
	// How a build should behave.
	"CI SOURCE_DATE_EPOCH DO_NOT_TRACK",
	"XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME",
	caVariables,
	// C and its build tools.
	"CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH",
	goSettings,
	"RUSTUP_TOOLCHAIN RUSTFLAGS RUSTDOCFLAGS RUST_BACKTRACE CARGO_INCREMENTAL CARGO_BUILD_JOBS CARGO_NET_OFFLINE CARGO_TERM_COLOR",
	"NODE_ENV NODE_PATH NVM_BIN NVM_INC FNM_MULTISHELL_PATH NODENV_VERSION NPM_CONFIG_REGISTRY npm_config_registry",
	"PYTHONPATH PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONUTF8 PYTHONHASHSEED PYENV_VERSION CONDA_DEFAULT_ENV",
	"PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX UV_PYTHON UV_OFFLINE",
	"CLASSPATH JENV_VERSION SDKMAN_CANDIDATES_DIR GEM_PATH RBENV_VERSION GOENV_VERSION MISE_ENV",
	"HOMEBREW_CELLAR HOMEBREW_REPOSITORY NIX_LD NIX_LD_LIBRARY_PATH",
}

// goSettings pass from the environment, and from the file that `go env -w` writes.
const goSettings names = "GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOFLAGS GOTOOLCHAIN GOPROXY GONOPROXY GOPRIVATE " +
	"GOSUMDB GONOSUMDB GOINSECURE GOVCS GOWORK GO111MODULE GOOS GOARCH GOAMD64 GOARM GOARM64 GOEXPERIMENT " +
	"GODEBUG GOMAXPROCS CGO_ENABLED CGO_CFLAGS CGO_CPPFLAGS CGO_CXXFLAGS CGO_LDFLAGS"

// Environment returns the caller's variables that pass, as NAME=VALUE, and the
// names of the rest. Both are sorted.
func Environment(h Host) (passed, dropped []string) {
	allowed := map[string]bool{}
	for _, list := range passedVariables {
		for name := range list.all() {
			allowed[name] = true
		}
	}
	for _, t := range toolchains {
		for name := range t.root.variables() {
			allowed[name] = true
		}
	}
	seen := map[string]bool{}
	for _, variable := range slices.Backward(h.withGoSettings(h.locate(goEnvFile)).Env) {
		name, value, ok := strings.Cut(variable, "=")
		if !ok || name == "" || seen[name] {
			continue
		}
		seen[name] = true
		if allowed[name] || choosesVersion(name) {
			// Without PATH, commands would silently be other programs.
			if value = withoutLogins(value); name == "PATH" || !holdsSecret(value) {
				passed = append(passed, name+"="+value)
				continue
			}
		}
		dropped = append(dropped, name)
	}
	slices.Sort(passed)
	slices.Sort(dropped)
	return passed, dropped
}

// choosesVersion matches the likes of ASDF_NODEJS_VERSION, which shims obey.
func choosesVersion(name string) bool {
	return (strings.HasPrefix(name, "ASDF_") || strings.HasPrefix(name, "MISE_")) &&
		strings.HasSuffix(name, "_VERSION") && !secretName(name)
}

const goEnvFile places = "$GOENV $XDG_CONFIG_HOME/go/env"

// withGoSettings returns h with the settings of Go's env file added to its
// environment, which overrides them. The file itself is never shown, because
// its GOPROXY may hold a password.
func (h Host) withGoSettings(file string) Host {
	if file == "" || h.getenv("GOENV") == "off" {
		return h
	}
	text, _ := readText(file)
	env := slices.Clip(h.Env)
	for line := range strings.SplitSeq(text, "\n") {
		name, value, _ := strings.Cut(line, "=")
		if value != "" && goSettings.has(name) && h.getenv(name) == "" && !strings.Contains(value, "\x00") {
			env = append(env, line)
		}
	}
	h.Env = env
	return h
}
