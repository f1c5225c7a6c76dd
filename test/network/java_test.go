//go:build linux && heavy

package network_test

import (
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/internal/jailtest/testnet"
)

func TestJava(t *testing.T) {
	jailtest.Need(t, "java", "javac", "keytool")
	testnet.Run(t, func(t *testing.T, n *testnet.Net) {
		newSite(n)
		w := jailtest.New(t)
		w.Run("keytool", "-importcert", "-noprompt", "-file", n.Authority(), "-keystore", "trust", "-storepass", "made-up").OK(t)
		w.Write("Fetch.java", `
import java.net.*;
import java.net.http.*;

class Fetch {
	public static void main(String[] args) throws Exception {
		InetAddress.getLocalHost();
		for (var url : args) {
			var request = HttpRequest.newBuilder(URI.create(url)).build();
			System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
		}
	}
}`)
		r := run(w, "--allow-net allowed.test", "java", "-Djavax.net.ssl.trustStore=trust", "-Djavax.net.ssl.trustStorePassword=made-up",
			"Fetch.java", "https://allowed.test", "http://allowed.test")
		equal(t, "output", quiet(t, r), "hello from allowed.test\nhello from allowed.test\n")
	})
}
