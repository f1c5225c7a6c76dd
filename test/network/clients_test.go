//go:build linux

package network_test

import (
	"crypto/ed25519"
	"io"
	"net"
	"os"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
)

func TestCurl(t *testing.T) {
	jailtest.Need(t, "curl")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		newSite(n)
		jailtest.EachUser(t, func(t *testing.T, w *jailtest.World) {
			r := run(w, "--allow-net Allowed.Test. --ro "+n.Authority(), "curl", "-sS", "--cacert", n.Authority(),
				"http://allowed.test", "http://allowed.test/again", "https://allowed.test")
			equal(t, "output", quiet(t, r), "hello from allowed.test\nhello from allowed.test\nhello from allowed.test\n")
			r = run(w, "--allow-net allowed.test", "curl", "-sS", "-H", "Transfer-Encoding: chunked", "-d", "!", "allowed.test", "allowed.test")
			equal(t, "output", quiet(t, r), "hello from allowed.test!\nhello from allowed.test!\n")
		})
	})
}

func TestNodeFetch(t *testing.T) {
	jailtest.Need(t, "node")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		newSite(n)
		r := run(jailtest.New(t), "--allow-net allowed.test --ro "+n.Authority()+" --env NODE_EXTRA_CA_CERTS="+n.Authority(),
			"node", "-e", `fetch("https://allowed.test").then(r => r.text()).then(text => process.stdout.write(text))`)
		equal(t, "output", r.OK(t), "hello from allowed.test\n")
	})
}

func TestGitOverSSH(t *testing.T) {
	jailtest.Need(t, "git", "ssh")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		w := jailtest.New(t)
		w.Env = append(w.Env, "USER=tester")
		w.Write(w.Outside+"/file", "cloned")
		w.Run("sh", "-c", `cd "$0" && git init -q && git add . && git -c user.name=a -c user.email=a@b.test commit -qm first`, w.Outside).OK(t)
		n.Name("git.test", public)
		n.Serve(public+":22", func(conn *net.TCPConn) {
			if err := serveGit(w, conn); err != nil {
				t.Error(err)
			}
		})
		run(w, "--allow-net git.test:22", "git", "-c", "core.sshCommand=ssh -o StrictHostKeyChecking=no", "clone", "git@git.test:repo").OK(t)
		equal(t, "the clone's file", w.Read("repo/file"), "cloned")
	})
}

// serveGit is an SSH server that answers one command with the repository in w.Outside.
func serveGit(w *jailtest.World, conn net.Conn) error {
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		return err
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	server, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return err
	}
	go ssh.DiscardRequests(global)
	channel, requests, err := (<-channels).Accept()
	if err != nil {
		return err
	}
	for request := range requests {
		if err := request.Reply(request.Type == "exec", nil); err != nil || request.Type == "exec" {
			break
		}
	}
	git := w.Command("git", "upload-pack", w.Outside)
	git.Stdout, git.Stderr = channel, os.Stderr
	stdin, err := git.StdinPipe()
	if err != nil {
		return err
	}
	go func() { _, _ = io.Copy(stdin, channel) }()
	if err := git.Run(); err != nil {
		return err
	}
	// The clone shows whether these arrived.
	_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
	_ = channel.Close()
	_ = server.Wait()
	return nil
}
