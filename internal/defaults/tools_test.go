//go:build linux

package defaults

import (
	"strings"
	"testing"
)

func nothing(string) bool { return false }

func TestToolchains(t *testing.T) {
	for _, c := range []struct {
		name                     string
		files                    []string
		env, grant               string
		readOnly, caches, hidden string
	}{{
		name: "nvm, with a login in its prefix",
		files: []string{"~/.nvm/alias/default", "~/.nvm/v22/bin/node*", "~/.nvm/v22/include/node/", "~/.nvm/v22/etc/npmrc = _authToken=x",
			"~/.nvm/v22/bin/npm -> ../lib/node_modules/npm/cli.js", "~/.nvm/v22/lib/node_modules/npm/cli.js*", "~/.npm/_cacache/", "~/.npm/_logs/", "~/.npmrc"},
		env: "PATH=~/.nvm/v22/bin", readOnly: "~/.nvm", caches: "~/.npm/_cacache", hidden: "~/.nvm/v22/etc/npmrc",
	}, {
		name:  "fnm, through its link",
		files: []string{"^/run/fnm/1 -> ~/.local/share/fnm/v22", "~/.local/share/fnm/v22/bin/node*"},
		env:   "PATH=^/run/fnm/1/bin XDG_RUNTIME_DIR=^/run", readOnly: "~/.local/share/fnm ^/run/fnm/1/bin",
	}, {
		name: "rustup and cargo, moved by their variables",
		files: []string{"^/cargo/bin/rustup*", "^/cargo/bin/cargo -> rustup", "^/cargo/credentials.toml", "^/cargo/config.toml = [net]", "^/cargo/registry/",
			"^/rustup/toolchains/", "^/rustup/settings.toml", "^/rustup/tmp/", "~/.cargo/registry/"},
		env:      "PATH=^/cargo/bin CARGO_HOME=^/cargo RUSTUP_HOME=^/rustup",
		readOnly: "^/cargo/bin ^/cargo/config.toml ^/rustup/toolchains ^/rustup/settings.toml", caches: "^/cargo/registry",
	}, {
		name:  "settings that hold a secret",
		files: []string{"~/.cargo/config.toml = token='x'"}, hidden: "~/.cargo/config.toml",
	}, {
		name:  "caches with a login or a history in them",
		files: []string{"^/ccache/ccache.conf = remote_storage = http://a:b@c", "~/.cache/deno/deno_history.txt", "~/.cache/zig/", "~/.local/lib/python3.13/", "~/.local/lib/app/"},
		env:   "CCACHE_DIR=^/ccache", caches: "^/ccache ~/.cache/deno ~/.cache/zig ~/.local/lib/python3.13",
		hidden: "^/ccache/ccache.conf ~/.cache/deno/deno_history.txt",
	}, {
		name:  "shims and their version files",
		files: []string{"~/.pyenv/shims/python*", "~/.pyenv/version", "~/.asdf/shims/node*", "~/.tool-versions = nodejs 22"},
		env:   "PATH=~/.pyenv/shims:~/.asdf/shims", readOnly: "~/.pyenv ~/.asdf ~/.tool-versions", caches: "~/.pyenv/shims ~/.asdf/shims",
	}, {
		name:   "Go's env file",
		files:  []string{"~/.config/go/env = GOPATH=^/first:^/second", "^/first/pkg/mod/", "^/first/src/", "~/go/pkg/mod/", "~/.cache/go-build/"},
		caches: "^/first/pkg/mod ~/.cache/go-build",
	}, {
		name:  "the user's prefix",
		files: []string{"~/.local/bin/tool*", "~/.local/lib/python3/", "~/.local/share/keyrings/", "~/bin/tool*", "~/bin/.env", "~/lib/"},
		env:   "PATH=~/.local/bin:~/bin:bin::~/gone", readOnly: "~/.local/bin ~/.local/lib ~/bin", caches: "~/.local/lib/python3", hidden: "~/bin/.env",
	}, {
		name: "links to products",
		files: []string{"~/bin/zig -> ~/zig/zig", "~/zig/zig*", "~/zig/lib/std/std.zig", "~/bin/one -> ~/src/one.sh", "~/src/one.sh*",
			"~/bin/tsc -> ~/g/node_modules/ts/node_modules/x/tsc", "~/g/node_modules/ts/node_modules/x/tsc*"},
		env: "PATH=~/bin", readOnly: "~/bin ~/zig ~/bin/one ~/g/node_modules",
	}, {
		name: "a venv and the Python that it links to",
		files: []string{"~/bin/tool -> ~/venv/bin/tool", "~/venv/bin/tool*", "~/venv/pyvenv.cfg", "~/venv/lib/", "~/venv/notes",
			"~/venv/bin/python -> ^/python/bin/python3", "^/python/bin/python3*", "^/python/lib/"},
		env: "PATH=~/bin", readOnly: "~/bin ~/venv/bin ~/venv/lib ~/venv/pyvenv.cfg ^/python/bin ^/python/lib",
	}, {
		name:  "a project's bin",
		files: []string{"~/app/bin/tool*", "~/app/lib/", "~/app/share -> ~/Documents", "~/Documents/", "~/app/.env", "~/app/src/"},
		env:   "PATH=~/app/bin", readOnly: "~/app/bin ~/app/lib",
	}, {
		name:  "conda and Homebrew",
		files: []string{"~/conda/condabin/", "~/conda/conda-meta/", "^/brew/bin/", "^/brew/Cellar/", "^/brew/var/"},
		env:   "PATH=~/conda/condabin:^/brew/bin", readOnly: "~/conda ^/brew/bin ^/brew/Cellar",
	}, {
		name:  "wide folders, by name or through a link",
		files: []string{"~/.local/share/", "~/.config -> ~/dotfiles/config", "~/dotfiles/config/", "~/up -> ^", "~/conda-meta/", "~/tool*"},
		env:   "PATH=~:~/.local:~/.config:~/dotfiles:~/up:/tmp:/:/proc/self/cwd JAVA_HOME=~ GOROOT=/ GOCACHE=~/.local/share NVM_DIR=~/up",
	}, {
		name:  "a program in a wide folder that shadows another",
		files: []string{"~/node*", "~/notes", "^/bin/node*", "^/bin/notes*"},
		env:   "PATH=~:^/bin", readOnly: "~/node ^/bin",
	}, {
		name:  "links to what is no program",
		files: []string{"~/bin/a -> ~/.ssh/key", "~/.ssh/key*", "~/bin/b -> ~/notes", "~/notes", "~/bin/c -> ~/docs", "~/docs/", "~/bin/d -> d"},
		env:   "PATH=~/bin:~/.ssh", readOnly: "~/bin",
	}, {
		name:  "a store inside what is shown",
		files: []string{"^/jdk/bin/", "^/jdk/cargo/credentials.toml", "^/jdk/netrc", "~/.netrc -> ^/jdk/netrc"},
		env:   "JAVA_HOME=^/jdk CARGO_HOME=^/jdk/cargo", readOnly: "^/jdk", hidden: "^/jdk/cargo/credentials.toml ^/jdk/netrc",
	}, {
		name: "links in a grant",
		files: []string{"~/app/node_modules/.bin/x -> ~/private/x", "~/private/x*", "~/app/bin -> ~/private", "~/app/.venv -> ~/private",
			"~/private/lib/", "~/bin/x -> ~/app/bin/x", "~/alias -> app"},
		env: "PATH=~/app/node_modules/.bin:~/app/bin:~/alias/bin:~/bin VIRTUAL_ENV=~/app/.venv", grant: "~/app", readOnly: "~/bin",
	}, {
		name: "links out of a checkout that is not granted now",
		files: []string{"~/app/.git/", "~/app/node_modules/.bin -> ~/docs", "~/app/.gems -> ~/docs", "~/app/.go -> ~/docs", "~/docs/lib/",
			"~/app/.cargo/config.toml -> ~/notes", "~/notes", "~/app/tools -> vendor", "~/app/vendor/python -> ~/py/python", "~/py/python*"},
		env:      "PATH=~/app/node_modules/.bin:~/app/tools GEM_HOME=~/app/.gems GOCACHE=~/app/.go VIRTUAL_ENV=~/app/.go CARGO_HOME=~/app/.cargo",
		readOnly: "~/app/tools ~/app/vendor/python",
	}, {
		name: "links to a project's own secrets",
		files: []string{"~/app/.git/", "~/app/bin/", "~/app/lib -> .env", "~/app/.env*", "~/app/share -> .git", "~/app/include -> notes", "~/app/notes",
			"~/plain/bin/", "~/plain/lib -> .env", "~/plain/.env"},
		env: "PATH=~/app/bin:~/plain/bin", readOnly: "~/app/bin ~/plain/bin",
	}, {
		name: "links from an agent's worktree, also into a cache",
		files: []string{"~/.agent/tree/.git", "~/.agent/tree/a -> ~/docs", "~/docs/", "~/.agent/tree/b -> ~/.cache/deno/location_data/x",
			"~/.cache/deno/location_data/x/"},
		env: "PATH=~/.agent/tree/a:~/.agent/tree/b", caches: "~/.cache/deno",
	}, {
		name: "logins deep in version managers",
		files: []string{"~/.volta/tools/image/node/1/etc/npmrc = _authToken=x", "~/.pyenv/versions/3/envs/a/pip.conf = password=x",
			"~/.asdf/installs/python/3/pip.conf = password=x"},
		readOnly: "~/.volta ~/.pyenv ~/.asdf", caches: "~/.volta",
		hidden: "~/.volta/tools/image/node/1/etc/npmrc ~/.pyenv/versions/3/envs/a/pip.conf ~/.asdf/installs/python/3/pip.conf",
	}, {
		name:  "a link out of the working folder",
		files: []string{"~/work/bin -> ~/docs", "~/docs/"}, env: "PATH=~/work/bin",
	}, {
		name:  "links in no project",
		files: []string{"~/tools/bin -> ^/data", "^/data/", "~/.git/", "~/.pyenv/.git/", "~/.pyenv/versions/own -> ^/python", "^/python/"},
		env:   "PATH=~/tools/bin:~/.pyenv/versions/own", readOnly: "~/tools/bin ~/.pyenv ~/.pyenv/versions/own",
	}, {
		name:  "projects that look like a tool",
		files: []string{"~/a/bin/", "~/a/conda-meta/", "~/a/.env", "~/b/.git/", "~/b/.gems -> .", "~/b/.env", "~/c/bin/", "~/c/pkg/tool/"},
		env:   "PATH=~/a/bin:~/c/bin GEM_HOME=~/b/.gems", readOnly: "~/a ~/b/.gems ~/c/bin", hidden: "~/a/.env ~/b/.env",
	}, {
		name: "logins of versions and environments that are not on PATH",
		files: []string{"~/.nvm/versions/node/v20/etc/npmrc = _authToken=x", "~/.nvm/versions/node/v18/etc/npmrc = fund=false",
			"~/conda/condabin/", "~/conda/conda-meta/", `~/conda/envs/a/conda-meta/state = {"API_TOKEN": "x"}`,
			"^/env/etc/conda/activate.d/env_vars.sh = export PASSWORD=x"},
		env: "PATH=~/conda/condabin CONDA_PREFIX=^/env", readOnly: "~/.nvm ~/conda ^/env",
		hidden: "~/.nvm/versions/node/v20/etc/npmrc ~/conda/envs/a/conda-meta/state ^/env/etc/conda/activate.d/env_vars.sh",
	}, {
		name:  "settings in a grant",
		files: []string{"~/.config/go/env = GOROOT=~/private", "~/private/"}, grant: "~/.config",
	}} {
		t.Run(c.name, func(t *testing.T) {
			s := newScratch(t, c.files...)
			s.setenv(c.env)
			s.Dir = s.abs("~/work")
			tools := Toolchains(s.Host, func(path string) bool { return beneath(path, s.abs(c.grant)) })
			s.expect("read-only", tools.ReadOnly, c.readOnly)
			s.expect("in caches", tools.Cached, "")
			s.expect("caches", tools.Caches, c.caches)
			s.expect("hidden", tools.Hidden, c.hidden)
		})
	}
}

func TestScratchAndLocations(t *testing.T) {
	s := newScratch(t, "~/.rustup/toolchains/", "~/.pyenv/shims/", "~/go/pkg/mod/", "~/.cache/pip/")
	tools := Toolchains(s.Host, nothing)
	s.expectList("scratch", tools.Scratch, "~/.rustup ~/go ~/go/pkg ~/.cache")
	s.expectList("locations", tools.Locations, "RUSTUP_HOME=~/.rustup PYENV_ROOT=~/.pyenv")
}

func TestMoved(t *testing.T) {
	s := newScratch(t, "~/.cache -> ^/cache", "^/cache/pip/", "^/cargo/bin/", "^/warm/", "^/app/", "~/.config/")
	s.setenv("CARGO_HOME=^/cargo GOMODCACHE=^/cold/mod GOCACHE=^/warm UV_CACHE_DIR=^/app/uv DENO_DIR=~/deno XDG_STATE_HOME=^")
	tools := Toolchains(s.Host, func(path string) bool { return beneath(path, s.abs("^/app")) })
	s.expect("moved", tools.Moved, "~/.cache ^/cargo ^/cold/mod")
}

func TestVersionFiles(t *testing.T) {
	s := newScratch(t, "~/src/.tool-versions", "~/src/.nvmrc -> ~/notes", "~/notes", "~/src/team/mise.toml = API_KEY='x'",
		"~/src/team/.python-version", "~/src/team/app/.nvmrc", "~/src/.ruby-version -> ~/dotfiles/ruby-version", "~/dotfiles/ruby-version",
		"~/src/mise.local.toml = TOKENIZERS_PARALLELISM='false'", "~/src/.mise.local.toml = [env]\nDSN='x'", "~/.rustup/")
	var found []Entry
	for _, e := range VersionFiles(s.Host, s.abs("~/src/team/app"), nothing) {
		if strings.HasPrefix(e.Path, s.root) {
			found = append(found, e)
		}
	}
	s.expect("files", found, "~/src/.tool-versions ~/src/team/.python-version ~/src/.ruby-version ~/src/mise.local.toml")
}
