//go:build linux

package try

import (
	"errors"
	"io"
	"net"

	"golang.org/x/sys/unix"
)

// networkActions take a network and an address as package net spells them.
func networkActions() map[string]action {
	return map[string]action{
		"ask":      func(a []string) (string, error) { return ask(a[0], a[1]) },
		"send":     silent(func(a []string) error { return send(a[0], a[1]) }),
		"loopback": func(a []string) (string, error) { return loopback(a[0], a[1]) },

		// This takes a family and a type. Unlike "call socket", it goes through
		// socketcall on i386.
		"socket": silent(func(a []string) error {
			_, err := unix.Socket(number(a[0]), number(a[1]), 0)
			return err
		}),
	}
}

// ask connects, and returns all that the server says.
func ask(network, address string) (string, error) {
	conn, err := net.Dial(network, address)
	if err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), errors.Join(err, conn.Close())
}

func send(network, address string) error {
	conn, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	_, err = io.WriteString(conn, Written)
	return errors.Join(err, conn.Close())
}

// loopback serves [Written] at an address, and asks for it.
func loopback(network, address string) (string, error) {
	listener, err := net.Listen(network, address)
	if err != nil {
		return "", err
	}
	go func() {
		conn, err := listener.Accept()
		must(err)
		_, err = io.WriteString(conn, Written)
		must(errors.Join(err, conn.Close()))
	}()
	return ask(network, listener.Addr().String())
}
