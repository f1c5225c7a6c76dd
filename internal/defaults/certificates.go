package defaults

import (
	"path/filepath"
	"strings"
)

// caVariables name CA bundles, or folders of certificates.
const caVariables names = "SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE " +
	"NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO AWS_CA_BUNDLE DENO_CERT"

// caBundles returns the certificates that the caller's variables name. They
// are recognised by content, because an earlier command may have put a link to
// something else in their place.
func caBundles(h Host, d *disk) (bundles []Entry) {
	for variable := range caVariables.all() {
		for path := range strings.SplitSeq(h.getenv(variable), ":") {
			if !filepath.IsAbs(path) {
				continue
			}
			e := Entry{filepath.Clean(path), "CA certificates named by $" + variable}
			r, ok := d.follow(e.Path, inKernelTree)
			if ok && !r.within(InSystem) && holdsCertificates(d, r) {
				bundles = add(bundles, e)
			}
		}
	}
	return bundles
}

func holdsCertificates(d *disk, r route) bool {
	if r.kind.IsRegular() {
		text, _ := readText(r.real)
		return strings.Contains(text, "CERTIFICATE-----") && !strings.Contains(text, "PRIVATE KEY-----")
	}
	// OpenSSL finds a certificate in a folder under a name such as 5ad8a5d6.0.
	indexed := false
	for _, e := range d.list(r.real) {
		stem, extension, _ := strings.Cut(e.Name(), ".")
		switch {
		case len(stem) == 8 && strings.Trim(stem, "0123456789abcdef") == "" && strings.Trim(extension, "r0123456789") == "":
			indexed = true
		case !names(".pem .crt .cer").has(filepath.Ext(e.Name())), strings.Contains(stem, "key"):
			return false
		}
	}
	return indexed
}
