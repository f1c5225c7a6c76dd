//go:build linux

package testnet

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/jail/jail/internal/jailtest"
)

// Listen listens on any address and port, until the test ends.
func (n *Net) Listen(address string) net.Listener {
	n.t.Helper()
	listener, err := net.Listen("tcp", address)
	jailtest.Must(n.t, err)
	n.t.Cleanup(func() { listener.Close() })
	return listener
}

// Serve calls serve for each connection to an address, and then closes it.
func (n *Net) Serve(address string, serve func(*net.TCPConn)) {
	n.t.Helper()
	listener := n.Listen(address).(*net.TCPListener)
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
}

// ServeHTTP serves plain HTTP at an address.
func (n *Net) ServeHTTP(address string, handler http.Handler) {
	n.t.Helper()
	listener, server := n.Listen(address), n.newServer(handler)
	go func() { _ = server.Serve(listener) }() // until the test ends
}

// ServeHTTPS serves HTTP/1 and HTTP/2 with a [Net.Certificate] for these names.
func (n *Net) ServeHTTPS(address string, handler http.Handler, names ...string) {
	n.t.Helper()
	listener, server := n.Listen(address), n.newServer(handler)
	server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{n.Certificate(names...)}}
	go func() { _ = server.ServeTLS(listener, "", "") }() // until the test ends
}

func (n *Net) newServer(handler http.Handler) *http.Server {
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	n.t.Cleanup(func() { server.Close() })
	return server
}

// Authority returns the path of a PEM file, which every user can read, with the
// issuer of the network's certificates.
func (n *Net) Authority() string { return n.authority().file }

// Certificate issues a certificate for names.
func (n *Net) Certificate(names ...string) tls.Certificate {
	n.t.Helper()
	return n.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: names[0]}, DNSNames: names,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &n.authority().Certificate)
}

type authority struct {
	tls.Certificate
	file string
}

func (n *Net) newAuthority() *authority {
	a := &authority{file: n.folder + "/authority.pem"}
	a.Certificate = n.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "testnet"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	jailtest.Must(n.t, os.WriteFile(a.file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Leaf.Raw}), 0o644))
	return a
}

// issue signs a certificate. With no issuer, the certificate signs itself.
func (n *Net) issue(template *x509.Certificate, issuer *tls.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	jailtest.Must(n.t, err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	jailtest.Must(n.t, err)
	leaf, err := x509.ParseCertificate(der)
	jailtest.Must(n.t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}
