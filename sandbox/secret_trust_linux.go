package sandbox

import (
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/jail/jail/internal/defaults"
	"github.com/jail/jail/internal/secret"
	"github.com/jail/jail/internal/view"
)

const (
	// nodeTrust is the one variable whose file adds to the usual roots.
	nodeTrust = "NODE_EXTRA_CA_CERTS"
	// npmTrust would override that one, and so is changed only if it is set.
	npmTrust = "NPM_CONFIG_CAFILE"
)

// trustVariables each name a file of roots for some family of programs.
func trustVariables() []string {
	return []string{
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "HTTPLIB2_CA_CERTS", "CARGO_HTTP_CAINFO",
		"AWS_CA_BUNDLE", "NIX_SSL_CERT_FILE", "DENO_CERT", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", nodeTrust, npmTrust,
	}
}

// systemBundles are where distributions keep their roots.
func systemBundles() []string {
	return []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	}
}

// addTrust makes the programs inside trust an authority, beside the roots that
// each would trust anyway.
func (pl *plan) addTrust(authority []byte) {
	const reason = "your usual roots, and the jail's own authority"
	bundles := map[string]string{} // by the host's file, which is "" for none
	bundle := func(file string) string {
		if _, ok := bundles[file]; !ok {
			roots := readRegular(file)
			if view.Within(file, pl.generated) { // a preset's
				roots = []byte(pl.view.Lookup(file).Data)
			}
			bundles[file] = secret.Bundle(roots, authority)
		}
		return bundles[file]
	}
	// Some programs read no variable, and some start others with none.
	usual := ""
	for _, name := range systemBundles() {
		if t := pl.resolveSystem(name); t.Err == nil {
			if pl.replace(name, bundle(pl.image.onHost(t.Path)), reason); usual == "" {
				usual = pl.image.onHost(t.Path)
			}
		}
	}
	// jail reads its own roots only at the first request, when a command has long been running.
	for name := range strings.SplitSeq(os.Getenv("SSL_CERT_FILE")+":"+os.Getenv("SSL_CERT_DIR"), ":") {
		if name != "" {
			pl.addDefaults(view.Protected, defaults.Entry{Path: pl.expand(name), Reason: "the roots that verify the hosts of secrets"})
		}
	}

	generated := map[string]string{}
	for _, variable := range trustVariables() {
		file := usual
		if variable == nodeTrust {
			file = ""
		}
		_ = pl.env.add(pl.takeEnv(variable)) // an entry with a NUL byte names no file
		switch t := pl.locate(pl.env.get(variable)); {
		case t.Err == nil && t.Mode.IsRegular() || view.Within(t.Path, pl.generated):
			if file = t.Path; variable == "SSL_CERT_FILE" {
				usual = file
			}
		case variable == npmTrust:
			continue
		}
		if generated[file] == "" {
			generated[file] = pl.generated + "/roots/" + strconv.Itoa(len(generated)+1) + ".pem"
			pl.generate(generated[file], bundle(file), reason)
		}
		pl.env.set(variable, generated[file])
	}
	for _, t := range pl.keyStores() {
		if store, ok := secret.KeyStore(readRegular(pl.image.onHost(t.Path)), authority); ok {
			pl.replace(t.Path, store, reason)
		}
	}
}

// keyStores returns the roots of the system's Java, and of those in JAVA_HOME and
// on PATH. Java's own variable for options would be announced at every start.
func (pl *plan) keyStores() map[string]view.Target {
	names := []string{"/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"}
	for dir := range strings.SplitSeq(pl.env.get("JAVA_HOME")+"/bin:"+pl.env.get("PATH"), ":") {
		if java := pl.resolveSystem(pl.expand(dir + "/java")); java.Err == nil {
			home := path.Dir(path.Dir(java.Path))
			names = append(names, home+"/lib/security/cacerts", home+"/jre/lib/security/cacerts")
		}
	}
	stores := map[string]view.Target{}
	for _, name := range names {
		// In a project, the stand-in would end up in a commit.
		if t := pl.resolveSystem(name); t.Err == nil && !pl.inProject(t.Path) {
			stores[t.Path] = t
		}
	}
	return stores
}
