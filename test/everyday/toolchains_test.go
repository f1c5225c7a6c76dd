//go:build linux

package everyday

import (
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

// TestToolchainsInHome installs a tool as each kind of manager does. The same
// name further along PATH gives away a run that misses it.
func TestToolchainsInHome(t *testing.T) {
	for name, install := range map[string]func(w world) (path string){
		"nvm": func(w world) string {
			prefix := w.Home + "/.nvm/versions/node/v22"
			w.Script(prefix+"/lib/node_modules/tool/cli", "cat ~/.nvm/alias/default")
			w.Write(w.Home+"/.nvm/alias/default", "right\n")
			w.Symlink("../lib/node_modules/tool/cli", prefix+"/bin/tool")
			return prefix + "/bin"
		},
		"fnm": func(w world) string {
			prefix := w.Home + "/.local/share/fnm/node-versions/v22/installation"
			w.Script(prefix+"/bin/tool", "echo right")
			alias := w.Symlink(prefix, w.Home+"/.local/share/fnm/aliases/default")
			w.setenv("XDG_RUNTIME_DIR", w.Outside)
			return w.Symlink(alias, w.Outside+"/fnm_multishells/1") + "/bin"
		},
		"pyenv, which rewrites its shims": func(w world) string {
			w.Write(w.Home+"/.pyenv/version", "3.13")
			w.Script(w.Home+"/.pyenv/versions/3.13/bin/tool", "echo right")
			w.Script(w.Home+"/.pyenv/shims/tool", "set -e; cd ~/.pyenv; touch shims/.lock; rm shims/.lock; exec versions/$(cat version)/bin/tool")
			return w.Home + "/.pyenv/shims"
		},
		"asdf, with a version above the project": func(w world) string {
			w.Write(w.Home+"/.tool-versions", "wrong\n")
			w.Project = w.Mkdir(w.Home + "/work/app")
			w.Write(w.Home+"/work/.tool-versions", "right\n")
			w.Script(w.Home+"/.asdf/shims/tool", "until test -e .tool-versions || test $PWD = /; do cd ..; done; cat .tool-versions")
			return w.Home + "/.asdf/shims"
		},
		"rustup, which writes beside its toolchains": func(w world) string {
			w.Write(w.Home+"/.rustup/settings.toml", "stable")
			w.Script(w.Home+"/.rustup/toolchains/stable/tool", "echo right")
			w.Script(w.Home+"/.cargo/bin/rustup", "set -e; cd ~/.rustup; mkdir -p tmp; touch ../.cargo/.package-cache; exec toolchains/$(cat settings.toml)/tool")
			w.Symlink("rustup", w.Home+"/.cargo/bin/tool")
			return w.Home + "/.cargo/bin"
		},
		"rustup, moved by its variables": func(w world) string {
			w.setenv("RUSTUP_HOME", w.Outside+"/rustup")
			w.setenv("CARGO_HOME", w.Outside+"/cargo")
			w.Script(w.Outside+"/rustup/toolchains/stable/tool", "echo right")
			w.Script(w.Outside+"/cargo/bin/tool", `exec "$RUSTUP_HOME/toolchains/stable/tool"`)
			return w.Outside + "/cargo/bin"
		},
		"pipx, on uv's Python": func(w world) string {
			venv := w.Home + "/.local/share/pipx/venvs/tool"
			w.Write(venv+"/pyvenv.cfg", "")
			w.Symlink(w.Script(w.Home+"/.local/share/uv/python/3.13/bin/python", "echo right"), venv+"/bin/python")
			w.Symlink(w.Script(venv+"/bin/tool", "exec "+venv+"/bin/python"), w.Home+"/.local/bin/tool")
			return w.Home + "/.local/bin"
		},
		"an unpacked archive, linked twice": func(w world) string {
			w.Write(w.Home+"/apps/tool-2/share/answer", "right\n")
			w.Script(w.Home+"/apps/tool-2/bin/tool", `cat "$(dirname "$(realpath "$0")")/../share/answer"`)
			w.Symlink("tool-2", w.Home+"/apps/current")
			w.Symlink("../apps/current/bin/tool", w.Home+"/bin/tool")
			return w.Home + "/bin"
		},
		"linked dotfiles": func(w world) string {
			w.Script(w.Home+"/dotfiles/local/bin/tool", "echo right")
			return w.Symlink("dotfiles/local", w.Home+"/.local") + "/bin"
		},
		"the project's own": func(w world) string {
			w.Script("node_modules/tool/cli", "echo right")
			w.Symlink("../tool/cli", "node_modules/.bin/tool")
			return w.Path("node_modules/.bin")
		},
		"the home itself on PATH": func(w world) string {
			w.Script(w.Home+"/tool", "echo right")
			return w.Home
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Script(w.Root+"/later/tool", "echo wrong")
			w.setenv("PATH", install(w)+":"+w.Root+"/later:"+systemPath)
			for _, file := range []string{".cargo/credentials.toml", ".npmrc", ".local/share/keyrings/login", ".local/share/app/db", "apps/notes", "notes"} {
				w.Write(w.Home+"/"+file, "made-up")
			}
			w.Write(w.Outside+"/cargo/credentials.toml", "made-up")

			thaw := jailtest.Freeze(t, w.Home)
			w.prints(w.Run(w.jailed(nil, "tool")...), "right\n")
			w.prints(w.sh("grep -rls made-up "+w.Root+" || true"), "")
			thaw()
			w.alike("tool", "right\n")
			w.prints(w.sh("tool", "--home", w.Mkdir(w.Root+"/kept")), "right\n")
		})
	}
}

func TestShimsWithoutOverlay(t *testing.T) {
	w := newWorld(t)
	w.Script(w.Home+"/.pyenv/shims/tool", "echo right")
	w.Script(w.Root+"/later/tool", "echo wrong")
	w.setenv("PATH", w.Home+"/.pyenv/shims:"+w.Root+"/later:"+systemPath)
	w.alike("tool", "right\n")
	if got := w.sh("tool", "--without", "overlay").OK(t); got != "right\n" {
		t.Errorf("the %s tool ran", got)
	}
}

func TestShimsInSystemTreeWithoutOverlay(t *testing.T) {
	w := newWorld(t)
	w.Script(w.Outside+"/pyenv/shims/tool", "echo right")
	w.Script(w.Root+"/later/tool", "echo wrong")
	w.setenv("PYENV_ROOT", "/opt/pyenv")
	w.setenv("PATH", "/opt/pyenv/shims:"+w.Root+"/later:"+systemPath)
	r := w.withMounts("mount --bind "+w.Outside+" /opt", w.jailed([]string{"--without", "overlay"}, "sh", "-c", "tool")...)
	if got := r.OK(t); got != "right\n" {
		t.Errorf("the %s tool ran", got)
	}
}

// TestProgramsInCaches has the PATH of a program that npx started.
func TestProgramsInCaches(t *testing.T) {
	w := newWorld(t)
	packages := w.Home + "/.npm/_npx/abc/node_modules"
	w.Symlink(w.Script(packages+"/tool/cli", "echo right"), packages+"/.bin/tool")
	w.Script(w.Root+"/later/tool", "echo wrong")
	w.setenv("PATH", packages+"/.bin:"+w.Root+"/later:"+systemPath)
	w.alike("tool; touch "+packages+"/new", "right\n")
	for _, flag := range []string{"--home=" + w.Outside + "/kept", "--without=overlay", "--without=namespaces"} {
		if got := w.sh("tool", flag).OK(t); got != "right\n" {
			t.Errorf("with %s, the %s tool ran", flag, got)
		}
	}
}

func TestTildeInPath(t *testing.T) {
	w := newWorld(t, "bash")
	w.Script(w.Home+"/bin/tool", "echo right")
	w.Script(w.Root+"/later/tool", "echo wrong")
	w.setenv("PATH", "~/bin:"+w.Root+"/later:"+systemPath)
	w.alike("bash -c tool", "right\n")
}

func TestCachesAreCopyOnWrite(t *testing.T) {
	w := newWorld(t)
	w.setenv("GOCACHE", w.Outside+"/odd, name:x")
	w.Symlink(w.Mkdir(w.Outside+"/npm"), w.Home+"/.npm")
	const each = `for cache in "$GOCACHE" ~/go/pkg/mod ~/.npm/_cacache ~/.cargo/registry ~/.m2/repository ~/.gradle/caches ~/.cache/pip ~/.cache/uv; do `
	w.control(each + `mkdir -p "$cache/old"; printf w >"$cache/old/entry"; done`)
	defer jailtest.Freeze(t, w.Home)()
	defer jailtest.Freeze(t, w.Outside)()
	for range 2 {
		w.prints(w.sh(each+`cd "$cache"; cat old/entry; echo x >old/entry; rm -r old; mkdir new; done`), "wwwwwwww")
	}
}

func TestStoredDataInCacheStartsEmpty(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Home+"/.cache/deno/check_cache_v2", "warm")
	w.Write(w.Home+"/.cache/deno/location_data/app/kv.sqlite3", "made-up")
	defer jailtest.Freeze(t, w.Home)()
	w.prints(w.sh("cd ~/.cache/deno; cat check_cache_v2; ls -A location_data; mkdir location_data/app"), "warm")
}

func TestUserPackagesOfPython(t *testing.T) {
	w := newWorld(t, "python3")
	w.Write(strings.TrimSpace(w.control("python3 -m site --user-site"))+"/answer.py", "print(42)")
	w.alike("python3 -c 'import answer'; touch $(python3 -m site --user-site)/new.py", "42\n")
	kept := "--home=" + w.Outside + "/kept"
	w.sh("mkdir -p $(python3 -m site --user-site); echo 'print(1)' >$(python3 -m site --user-site)/answer.py", kept).OK(t)
	w.prints(w.sh("python3 -c 'import answer'", kept), "1\n")
}

func TestColdCachesCanBeMade(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Home+"/.cargo/registry/index", "")
	w.Script(w.Home+"/go/bin/tool", "")
	w.Script(w.Home+"/.local/bin/tool", "")
	w.setenv("PATH", w.Home+"/go/bin:"+w.Home+"/.local/bin:"+systemPath)
	w.setenv("XDG_CACHE_HOME", w.Mkdir(w.Outside+"/cache"))
	w.setenv("GOMODCACHE", w.Outside+"/modules")
	const script = `mkdir -p ~/go/pkg ~/.cargo/git ~/.local/share/x "${XDG_CACHE_HOME:-$HOME/.cache}/go-build" "${GOMODCACHE:-$HOME/go/pkg/mod}/cache"`
	thaw := jailtest.Freeze(t, w.Outside)
	w.sh(script).OK(t)
	thaw()
	w.control(script)
}

func TestLinkInGrantExposesNothing(t *testing.T) {
	w := newWorld(t)
	private := w.Script(w.Home+"/private/bin/script", "echo made-up")
	w.setenv("PATH", w.Path("bin")+":"+w.Path("node_modules/.bin")+":"+systemPath)
	w.sh("mkdir -p node_modules/.bin; ln -s " + private + " node_modules/.bin; ln -s ~/private/bin bin").OK(t)
	w.control("script")
	w.prints(w.sh("test ! -e "+private), "")
}

func TestLinkFromEarlierRunExposesNothing(t *testing.T) {
	w := newWorld(t)
	private := w.Write(w.Home+"/private/notes", "made-up")
	w.Write(".env", "KEY=made-up")
	w.setenv("PATH", w.Path("bin")+":"+w.Path("tools")+":"+systemPath)
	w.sh("mkdir bin conda-meta; ln -s ~/private tools").OK(t)
	w.control("test -e tools/notes")
	for _, grant := range []string{"--ro=" + w.Project, "--rw=" + w.Outside} {
		w.prints(w.Jail(grant, "--", "sh", "-c", `cat "$@" 2>/dev/null; true`, "sh", private, w.Path("tools/notes"), w.Path(".env")), "")
	}
}

func TestHintForLinkedVenv(t *testing.T) {
	w := newWorld(t, "python3")
	venv := w.Home + "/.virtualenvs/app"
	w.control("python3 -m venv --without-pip " + venv)
	w.setenv("PATH", w.Symlink(venv, ".venv")+"/bin:"+systemPath)
	prefix := []string{"python3", "-c", "import sys; print(sys.prefix)"}
	w.says(w.Run(w.jailed(nil, prefix...)...), 127, venv+"/bin/python3 is outside", "--ro "+venv+"\n")
	w.prints(w.Run(w.jailed([]string{"--ro", venv}, prefix...)...), w.Path(".venv")+"\n")
}

func TestHintForInvisibleCommand(t *testing.T) {
	w := newWorld(t)
	program := w.Script(w.Outside+"/tools/tool", "echo right")
	w.control(program)
	w.says(w.Run(w.jailed(nil, program)...), 127, "hint:", "--ro "+w.Outside+"/tools")
	w.prints(w.Run(w.jailed([]string{"--ro", w.Outside + "/tools"}, program)...), "right\n")

	// A link in a grant is not followed, and the next tool on PATH must not run instead.
	w.Symlink(program, "bin/tool")
	w.Script(w.Root+"/later/tool", "echo wrong")
	w.setenv("PATH", w.Path("bin")+":"+w.Root+"/later:"+systemPath)
	w.prints(w.Run("env", "tool"), "right\n")
	w.says(w.Run(w.jailed(nil, "tool")...), 127, "hint:", "--ro")
}
