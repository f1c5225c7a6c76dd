//go:build linux

package everyday

import (
	"archive/tar"
	"os"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestUserLookups(t *testing.T) {
	w := newWorld(t, "python3", "node")
	for _, script := range []string{
		"whoami", "id -u; id -g; id -un; id -gn", "uname -n", "umask",
		`f=$(mktemp); stat -c '%u %g' . "$f" ~; rm "$f"`,
		`node -p 'JSON.stringify(require("os").userInfo()) + require("os").homedir()'`,
		`python3 -c 'import getpass, os, pwd; print(getpass.getuser(), pwd.getpwuid(os.getuid()), os.path.expanduser("~"))'`,
	} {
		// A look-up fails outside too when the user has no account.
		want, got := w.Run("sh", "-ec", script), w.sh(script)
		if want.Status == 0 && (got.Status != 0 || got.Stdout != want.Stdout) {
			t.Errorf("got %v\nwant %v", got, want)
		}
	}
}

func TestUnpackingForeignArchive(t *testing.T) {
	w := newWorld(t, "tar")
	var archive strings.Builder
	out := tar.NewWriter(&archive)
	jailtest.Must(t, out.WriteHeader(&tar.Header{Name: "pkg/file", Mode: 0o644, Uid: 4321, Gid: 4321, Uname: "other"}))
	jailtest.Must(t, out.Close())
	w.Write("foreign.tar", archive.String())
	w.alike("tar xf foreign.tar; test -O pkg/file; rm -r pkg", "")
	// Copying a file of root's tries to keep its owner, and puts up with a refusal.
	w.alike("cp -p /etc/passwd copy; cp -a /etc/passwd copy; test -O copy; rm copy", "")
}

func TestOwnerOfSystemSettings(t *testing.T) {
	w := newWorld(t, "ssh", "unshare", "mount")
	if _, err := os.Stat("/etc/ssh"); err != nil || w.Run("whoami").Status != 0 {
		jailtest.Lack(t, "ssh", "ssh needs /etc/ssh, and an account for the user")
	}
	// ssh refuses an included file that is neither root's nor the user's.
	const arrange = `mount -t tmpfs -o mode=755 tmpfs /etc/ssh; mkdir /etc/ssh/ssh_config.d
echo 'Include /etc/ssh/ssh_config.d/*.conf' >/etc/ssh/ssh_config; echo 'Port 2222' >/etc/ssh/ssh_config.d/site.conf`
	settings := []string{"sh", "-c", "ssh -T -G localhost | grep '^port '"} // -G only prints
	w.prints(w.withMounts(arrange, settings...), "port 2222\n")
	w.prints(w.withMounts(arrange, w.jailed(nil, settings...)...), "port 2222\n")
}
