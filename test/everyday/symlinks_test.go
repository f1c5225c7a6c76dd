//go:build linux

package everyday

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jail/jail/internal/jailtest"
)

func TestLinkedGrants(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Outside+"/real/data/file", "text")
	w.Symlink("real/data", w.Outside+"/leaf")
	w.Symlink(w.Outside+"/real", w.Root+"/parent")
	w.Symlink("../outside/leaf", w.Home+"/chain")
	resolved := w.Outside + "/real/data"
	for _, spelled := range []string{w.Outside + "/leaf", w.Root + "/parent/data", w.Home + "/chain"} {
		for _, name := range []string{spelled + "/file", resolved + "/file"} {
			w.Try("write", name).Expect(t, 0)
			w.TryIn([]string{"--rw", spelled}, "write", name).Expect(t, 0)
			w.TryIn([]string{"--ro", spelled}, "read", name).Expect(t, 0)
			w.TryIn([]string{"--ro", spelled}, "write", name).Expect(t, unix.EROFS)
			w.TryIn([]string{"--rw", w.Outside, "--ro", spelled}, "write", name).Expect(t, unix.EROFS)
			w.prints(w.sh("cat "+name, "--rw", spelled, "--hide", spelled+"/file"), "")
			w.prints(w.sh("cat "+name, "--rw", spelled, "--hide", resolved+"/file"), "")
		}
	}
}

func TestWorkingFolderThroughLink(t *testing.T) {
	w := newWorld(t)
	link := w.Symlink(w.Project, w.Outside+"/link")
	w.Mkdir("sub")
	w.prints(w.Run("sh", "-ec", "cd "+link+"/sub; sh -c pwd"), link+"/sub\n")
	argv := jailtest.JailArgv(t, "--rw", link, "--", "sh", "-c", "pwd")
	w.prints(w.Run(append([]string{"sh", "-ec", "cd " + link + `/sub; "$@"`, "sh"}, argv...)...), link+"/sub\n")
}

func TestLinkedDotfiles(t *testing.T) {
	w := newWorld(t)
	dotfiles := w.Home + "/dotfiles"
	w.Write(dotfiles+"/bashrc", "# mine\n")
	w.Write(dotfiles+"/config/git/config", "# mine\n")
	w.Write(dotfiles+"/config/gh/hosts.yml", "made-up")
	w.Write(dotfiles+"/ssh/id_ed25519", "made-up")
	for _, name := range []string{"bashrc", "config", "ssh", "zshrc", "netrc"} { // the last two dangle
		w.Symlink("dotfiles/"+name, w.Home+"/."+name)
	}
	w.Symlink(".profile", w.Home+"/.profile")
	w.prints(w.sh("true"), "")

	for _, grant := range []string{w.Home, dotfiles} {
		flags := []string{"--rw", grant}
		protected := []string{dotfiles + "/bashrc", dotfiles + "/config/git/config"}
		secrets := []string{dotfiles + "/ssh/id_ed25519", dotfiles + "/config/gh/hosts.yml"}
		if grant == w.Home {
			protected = append(protected, w.Home+"/.bashrc", w.Home+"/.config/git/config")
			secrets = append(secrets, w.Home+"/.ssh/id_ed25519", w.Home+"/.config/gh/hosts.yml")
			w.TryIn(flags, "unlink", w.Home+"/.bashrc").Expect(t, unix.EBUSY, unix.EROFS, unix.EACCES)
		}
		for _, file := range protected {
			w.control("echo >>" + file)
			w.TryIn(flags, "write", file).Expect(t, unix.EROFS, unix.EACCES)
		}
		for _, file := range secrets {
			w.Try("read", file).Expect(t, 0)
			w.prints(w.sh("cat "+file+" 2>/dev/null || true", flags...), "")
		}
	}
}

func TestLinkedHome(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Home+"/.ssh/id_ed25519", "made-up")
	w.Script(w.Home+"/bin/tool", "echo tool")
	link := w.Symlink(w.Home, w.Root+"/linked-home")
	w.setenv("HOME", link)
	w.setenv("PATH", link+"/bin:"+systemPath)
	w.alike("touch ~/.toolrc; cd; tool", "tool\n")
	for _, grant := range []string{link, w.Home} {
		w.prints(w.sh("cat ~/.ssh/* "+w.Home+"/.ssh/* 2>/dev/null || true", "--rw", grant), "")
	}
}

func TestLinkedProjectFiles(t *testing.T) {
	w := newWorld(t)
	w.Write("config/env", "made-up")
	w.Write("config/envrc", "")
	w.Write("config/vscode/tasks.json", "{}")
	for _, name := range []string{"env", "envrc", "vscode", "env.local", "mcp.json"} { // the last two dangle
		w.Symlink("config/"+name, "."+name)
	}
	w.Symlink(w.Write(w.Outside+"/shared.env", "made-up"), ".env.shared")
	w.control("grep -q made-up .env")
	w.prints(w.sh("cat .env config/env; cat .env.shared 2>/dev/null || true"), "")
	for _, file := range []string{".envrc", "config/envrc", ".vscode/tasks.json", "config/vscode/tasks.json"} {
		w.Try("write", file).Expect(t, 0)
		w.TryIn([]string{"--rw", "."}, "write", file).Expect(t, unix.EROFS)
	}
	w.says(w.sh("echo {} >config/mcp.json"), 0, "mcp.json")
}

func TestLinkedResolvConf(t *testing.T) {
	w := newWorld(t, "unshare", "mount")
	w.control("mkdir ../etc; cp /etc/passwd /etc/group ../etc; ln -s ../run/first/resolv.conf ../etc")
	dangling := "mount -t tmpfs tmpfs /run; mount --bind ../etc /etc\n"
	twoHops := dangling + `mkdir /run/first /run/second; ln -s ../second/stub.conf /run/first/resolv.conf
echo '# stub' >/run/second/stub.conf; touch /run/second/other`

	read := []string{"sh", "-ec", "cat /etc/resolv.conf; ls /run/second"}
	w.prints(w.withMounts(twoHops, read...), "# stub\nother\nstub.conf\n")
	w.prints(w.withMounts(twoHops, w.jailed([]string{"--net", "host"}, read...)...), "# stub\nstub.conf\n")
	for _, arrange := range []string{twoHops, dangling} {
		for _, network := range []string{"none", "host"} {
			w.prints(w.withMounts(arrange, w.jailed([]string{"--net", network}, "true")...), "")
		}
	}
}
