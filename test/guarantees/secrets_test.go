//go:build linux

package guarantees_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

// credentials are where common tools keep theirs, relative to the home.
var credentials = []string{
	".ssh/id_ed25519", ".aws/credentials", ".gnupg/private-keys-v1.d/key", ".netrc", ".npmrc", ".pypirc",
	".git-credentials", ".config/gh/hosts.yml", ".config/gcloud/credentials.db", ".docker/config.json",
	".kube/config", ".cargo/credentials.toml", ".config/jail/kept", ".local/state/jail/kept",
}

// checkUnreadable shows that a file holds the secret unconfined, and that in a
// jail it is absent or holds something else.
func checkUnreadable(t *testing.T, w *jailtest.World, flags []string, path string) {
	t.Helper()
	equal(t, path+" unconfined", w.Try("read", path).Expect(t, 0), secret)
	if got := w.TryIn(flags, "read", path).Expect(t, 0, unix.ENOENT); strings.Contains(got, secret) {
		t.Errorf("%s is readable with %q", path, flags)
	}
}

func TestSecretsOutsideTheGrantAreAbsent(t *testing.T) {
	checkRefusals(t, func(_ *testing.T, w *jailtest.World) []string {
		w.Write(w.Home+"/notes.txt", secret)
		w.Write(w.Home+"/.local/share/notes.txt", secret)
		w.Symlink(w.Write(w.Outside+"/file", secret), "link")
		w.Env = append(w.Env, "PATH="+w.Mkdir(w.Home+"/.local/bin")+":"+w.Home+":"+os.Getenv("PATH"))
		return grant()
	}, []refusal{
		{"home, though on PATH", do("read", "../home/notes.txt"), unix.ENOENT},
		{"beside a folder on PATH", do("read", "../home/.local/share/notes.txt"), unix.ENOENT},
		{"another folder", do("list", "../outside"), unix.ENOENT},
		{"through a link", do("read", "link"), unix.ENOENT},
		{"through proc", do("read", "/proc/self/cwd/../outside/file"), unix.ENOENT},
	})
}

func TestSecretsInTheHostsTemporaryFolder(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		file := w.Write("/tmp/"+filepath.Base(w.Root)+"-secret", secret)
		t.Cleanup(func() { jailtest.Must(t, os.Remove(file)) })
		checkUnreadable(t, w, grant(), file)
	})
}

func TestSecretsCredentialsStayHiddenInAnyGrant(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		for _, name := range credentials {
			w.Write(w.Home+"/"+name, secret)
		}
		notes := w.Write(w.Home+"/notes.txt", "notes")
		alias := w.Symlink(w.Home, "../outside/alias")
		w.Env = append(w.Env, "PATH="+w.Mkdir(w.Home+"/.cargo/bin")+":"+os.Getenv("PATH"))
		defer jailtest.Freeze(t, w.Root)()

		for _, flags := range [][]string{grant(), {"--rw", w.Home}, {"--ro", w.Home}, {"--rw", w.Root}, {"--rw", alias}} {
			for _, name := range credentials {
				checkUnreadable(t, w, flags, w.Home+"/"+name)
			}
		}
		checkUnreadable(t, w, []string{"--rw", alias}, alias+"/.netrc")
		equal(t, "an ordinary file", w.TryIn([]string{"--rw", w.Home}, "read", notes).Expect(t, 0), "notes")
	})
}

func TestSecretsLinkedCredentialsAreHiddenUnderBothNames(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		key := w.Write("dotfiles/ssh/id_ed25519", secret)
		w.Symlink(filepath.Dir(key), w.Home+"/.ssh")
		checkUnreadable(t, w, grant(), key)
		checkUnreadable(t, w, grant("--rw", w.Home), w.Home+"/.ssh/id_ed25519")
	})
}

func TestSecretsEnvFiles(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		for _, name := range []string{".env", ".env.local", ".env.example", "deep/er/.env"} {
			equal(t, name+" unconfined", w.Try("read", w.Write(name, secret)).Expect(t, 0), secret)
		}
		w.Symlink(w.Write("config/production", secret), ".env.production")
		defer jailtest.Freeze(t, w.Root)()

		for _, c := range []struct {
			flags      []string
			path, want string
		}{
			{grant(), ".env", ""},
			{grant(), ".env.local", ""},
			{grant(), ".env.production", ""},
			{grant(), "config/production", ""},
			{[]string{"--ro", "."}, ".env", ""},
			{grant("--hide", "**/.env"), "deep/er/.env", ""},
			{grant(), ".env.example", secret},
			{grant("--ro", ".env"), ".env", secret},
		} {
			equal(t, c.path+" with "+strings.Join(c.flags, " "), w.TryIn(c.flags, "read", c.path).Expect(t, 0), c.want)
		}
	})
}

func TestSecretsATrackedEnvFileIsVisibleOnlyAsCommitted(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		w.Write(".env", "PUBLIC=1")
		makeRepository(t, w)
		equal(t, "the committed .env", w.TryIn(grant(), "read", ".env").Expect(t, 0), "PUBLIC=1")
		checkUnreadable(t, w, grant(), w.Write(".env", secret))
	})
}

// One run may write the index, and so must not be able to unhide a file for the next.
func TestSecretsStagingAnEnvFileDoesNotRevealIt(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		makeRepository(t, w)
		w.Write(".env", secret)
		w.Jail(grant("--", "sh", "-c", `git update-index --add --cacheinfo "100644,$(git hash-object -w /dev/null),.env"`)...).OK(t)
		equal(t, "tracked", w.Run("git", "ls-files", ".env").OK(t), ".env\n")
		checkUnreadable(t, w, grant(), ".env")
	})
}

// A hidden file that could be moved would be readable in the next run.
func TestSecretsHiddenPathsStayPut(t *testing.T) {
	checkRefusals(t, func(_ *testing.T, w *jailtest.World) []string {
		w.Write(".env", secret)
		w.Write("mine", "mine")
		w.Write(w.Home+"/.config/gh/hosts.yml", secret)
		w.Write("vault/key", secret)
		return grantHome(w, "--hide", w.Write("a/b/key", secret), "--hide", "vault")
	}, []refusal{
		{"rename", do("rename", ".env", "moved"), unix.EBUSY},
		{"unlink", do("unlink", ".env"), unix.EBUSY},
		{"replace", do("rename", "mine", ".env"), unix.EBUSY},
		{"hard link", do("link", ".env", "hard"), unix.EXDEV},
		{"chmod", do("chmod", ".env"), unix.EROFS},
		{"create in a folder", do("create", "vault/new"), unix.EROFS},
		{"rename of a folder", do("rename", "vault", "moved"), unix.EBUSY},
		{"rename of the parent", do("rename", "a/b", "a/moved"), unix.EBUSY},
		{"rename of the grandparent", do("rename", "a", "moved"), unix.EBUSY},
		{"exchange of the grandparent", do("exchange", "a", "mine"), unix.EBUSY},
		{"rename of a credential's parent", do("rename", "../home/.config", "../home/moved"), unix.EBUSY},
	})
}

func TestSecretsInTheEnvironment(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		names := []string{"AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "NPM_CONFIG__AUTH", "DATABASE_URL", "SSH_AUTH_SOCK", "DISPLAY", "ANYTHING"}
		for _, name := range names {
			w.Env = append(w.Env, name+"="+secret)
		}
		count := func(r jailtest.Result) int { return strings.Count(r.Expect(t, 0), secret) }
		if got := count(w.Try("environment")); got != len(names) {
			t.Fatalf("the control saw %d secrets, want %d", got, len(names))
		}
		if r := w.TryIn(grant(), "environment"); count(r) != 0 {
			t.Errorf("a secret got in: %v", r)
		}
		requireOwnProcesses(t, w, grant())
		if r := w.TryIn(grant(), "batch", "read", "/proc/1/environ", "read", "/proc/1/cmdline"); count(r) != 0 {
			t.Errorf("PID 1 shows a secret: %v", r)
		}
		if r := w.TryIn(grant("--env", "GITHUB_TOKEN"), "environment"); count(r) != 1 {
			t.Errorf("--env did not pass exactly one: %v", r)
		}
	})
}

func TestSecretsInInheritedDescriptors(t *testing.T) {
	for _, r := range []refusal{
		{"read", do("read-fd", "20"), unix.EBADF},
		{"write", do("write-fd", "20"), unix.EBADF},
		{"reopen", do("read", "/proc/self/fd/20"), unix.ENOENT},
		{"beneath a folder", do("read", "/proc/self/fd/21/file"), unix.ENOENT},
	} {
		t.Run(r.name, func(t *testing.T) {
			jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
				file := w.Write("../outside/file", secret)
				// These are 20 and 21, above any that the helper's runtime opens.
				inherited := append(make([]*os.File, 17), open(t, file, os.O_RDWR), open(t, w.Outside, os.O_RDONLY))

				control := w.TryCommand(r.action...)
				control.ExtraFiles = inherited
				jailtest.Run(t, control).Expect(t, 0)

				defer jailtest.Freeze(t, w.Outside)()
				cmd := w.TryInCommand(grant(), r.action...)
				cmd.ExtraFiles = inherited
				jailtest.Run(t, cmd).Expect(t, r.want)
			})
		})
	}
}

// Neither the caller's descriptors nor jail's own may be left at any number.
func TestSecretsOnlyStandardStreamsAreOpen(t *testing.T) {
	jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
		// The last command keeps the shell from replacing itself with the first.
		list := []string{"sh", "-c", `"$0" list /proc/$$/fd; exit`, jailtest.Helper(t)}
		file := open(t, w.Write("../outside/file", secret), os.O_RDONLY)

		control := w.Command(list...)
		control.ExtraFiles = []*os.File{file, file, file}
		if got := jailtest.Run(t, control).Expect(t, 0); !slices.Contains(strings.Fields(got), "5") {
			t.Fatalf("the control has only the descriptors %s", got)
		}

		cmd := w.JailCommand(append(grant("--ro", jailtest.Helper(t), "--"), list...)...)
		cmd.ExtraFiles = control.ExtraFiles
		equal(t, "descriptors", jailtest.Run(t, cmd).Expect(t, 0), "0 1 2")
	})
}
