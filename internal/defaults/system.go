package defaults

import (
	"io/fs"
	"slices"
	"strings"
)

// systemTrees are the folders at the top of the root that every jail shows.
var systemTrees = []Entry{
	{"/usr", "system programs and libraries"},
	{"/etc", "system settings"},
	{"/opt", "add-on programs"},
	{"/bin", "system programs"},
	{"/sbin", "system programs"},
	{"/lib", "system libraries"},
	{"/lib32", "system libraries"},
	{"/lib64", "system libraries"},
	{"/libx32", "system libraries"},
	{"/nix", "Nix packages"},
	{"/gnu", "Guix packages"},
	{"/snap", "Snap packages"},
}

// systemParts are what programs need from trees that are otherwise absent.
var systemParts = []Entry{
	{"/sys/devices/system/cpu", "runtimes count processors here"},
	{"/sys/devices/system/node", "runtimes read the memory layout here"},
	{"/sys/kernel/mm/transparent_hugepage", "allocators read the huge page size here"},
	{"/sys/fs/cgroup", "runtimes read their limits here"},
	{"/var/lib/ca-certificates", "CA certificates on openSUSE"},
	{"/run/current-system", "system programs on NixOS and Guix"},
}

// systemSecrets are hidden from whoever could read them: root, or a member of
// a group such as shadow or ssl-cert.
var systemSecrets = []group{
	{"password hashes", "/etc", "shadow shadow- gshadow gshadow- security/opasswd"},
	{"the host's SSH keys", "/etc", "ssh/ssh_host_rsa_key ssh/ssh_host_dsa_key ssh/ssh_host_ecdsa_key ssh/ssh_host_ed25519_key dropbear"},
	{"TLS keys", "/etc", "ssl/private pki/tls/private pki/CA/private pki/entitlement letsencrypt"},
	{"network keys", "/etc", "wireguard openvpn ipsec.secrets ipsec.d/private NetworkManager/system-connections netplan wpa_supplicant/wpa_supplicant.conf ppp/chap-secrets ppp/pap-secrets"},
	{"Kerberos and directory keys", "/etc", "krb5.keytab sssd ldap.secret"},
	{"cluster credentials", "/etc", "kubernetes rancher docker/key.json docker/certs.d"},
	{"package registry logins", "/etc", "apt/auth.conf apt/auth.conf.d nix/netrc"},
	{"service passwords", "/etc", "mysql/debian.cnf postfix/sasl_passwd postfix/sasl_passwd.db exim4/passwd.client davfs2/secrets"},
	{"disk and service keys", "/etc", "cryptsetup-keys.d credstore credstore.encrypted"},
}

// systemSettings are needed by tools, and hidden only when they hold a secret.
var systemSettings = []group{
	{"system settings that hold a secret", "/etc", "environment gitconfig npmrc pip.conf"},
	{"system settings that hold a secret", "/usr/etc /usr/local/etc", "npmrc"},
}

// System returns the parts of the host that every jail shows read-only, and
// the secrets within them.
func System(h Host) (shown, hidden []Entry) {
	d := newDisk(h)
	d.list("/")
	for _, e := range systemTrees {
		if d.exists(e.Path) {
			shown = append(shown, e)
		}
	}
	for _, e := range systemParts {
		if permits(e.Path, fs.ModePerm) {
			shown = append(shown, e)
		}
	}
	shown = append(shown, linksOut(d, "/etc")...)
	shown = append(shown, caBundles(h, d)...)
	return shown, hiddenInSystem(h, d)
}

// InSystem reports whether a path lies in one of the trees that every jail shows.
func InSystem(path string) bool {
	for _, tree := range systemTrees {
		if beneath(path, tree.Path) {
			return true
		}
	}
	return false
}

// linksOut returns the links at the top of dir that lead out of the system
// trees to a public file. A link to a private one is how secret managers hand
// out theirs, and is left to dangle.
func linksOut(d *disk, dir string) (links []Entry) {
	for _, e := range d.list(dir) {
		if e.Type() != fs.ModeSymlink {
			continue
		}
		path := join(dir, e.Name())
		if d.packaged(path) {
			continue
		}
		r, ok := d.follow(path, inKernelTree)
		if ok && r.kind.IsRegular() && !r.within(InSystem) && permits(r.real, 0o004) {
			links = append(links, Entry{path, "a system setting that is kept elsewhere"})
		}
	}
	return links
}

func hiddenInSystem(h Host, d *disk) (hidden []Entry) {
	for e := range h.entries(systemSecrets) {
		if d.exists(e.Path) && (h.Root || readable(e.Path)) {
			hidden = append(hidden, e)
		}
	}
	for e := range h.entries(systemSettings) {
		if d.exists(e.Path) {
			if text, _ := readText(e.Path); holdsSecret(text) {
				hidden = append(hidden, e)
			}
		}
	}
	// A variable can put a store in the system trees: CARGO_HOME=/usr/local/cargo.
	moved := Host{Env: slices.DeleteFunc(slices.Clone(h.Env), func(variable string) bool {
		_, value, _ := strings.Cut(variable, "=")
		return !InSystem(value)
	})}
	for e := range moved.stores("/") {
		if InSystem(e.Path) && !beneath(h.Home, e.Path) && d.exists(e.Path) {
			hidden = add(hidden, e)
		}
	}
	if h.Root {
		for _, e := range privateIn(d, "/etc") {
			hidden = add(hidden, e)
		}
	}
	return hidden
}

// privateIn returns what other users cannot read at the top of dir. A folder
// that they may search is left, since it holds things that are meant for them.
func privateIn(d *disk, dir string) (private []Entry) {
	for _, e := range d.list(dir) {
		if e.Type() == fs.ModeSymlink {
			continue
		}
		info, err := e.Info()
		if err != nil {
			continue
		}
		if info.IsDir() && info.Mode()&0o005 == 0 || info.Mode().IsRegular() && info.Mode()&0o004 == 0 && info.Size() > 0 {
			private = append(private, Entry{join(dir, e.Name()), "not readable by ordinary users"})
		}
	}
	return private
}
