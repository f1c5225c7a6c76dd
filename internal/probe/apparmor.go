//go:build linux

package probe

import (
	"fmt"
	"strings"
)

// AppArmorProfile returns a profile that exempts the program at an absolute
// path, and no other, from Ubuntu's restriction of user namespaces. It needs
// AppArmor 4. Whatever the path holds, the text is safe in single quotes.
func AppArmorProfile(executable string) string {
	return fmt.Sprintf("abi <abi/4.0>,\nprofile %s \"%s\" flags=(unconfined) {\n  userns,\n}\n",
		profileName(executable), escapeAttachment(executable))
}

// profileName is also the name of the profile's file. It follows the path, so
// that each program that hosts jails can have its own.
func profileName(executable string) string {
	const longest = 200 // well within a file name
	name := []byte(executable[max(0, len(executable)-longest):])
	for i, c := range name {
		if c == '/' {
			name[i] = '.'
		} else if !plain(c) {
			name[i] = '_'
		}
	}
	return "jail-" + strings.TrimPrefix(string(name), ".")
}

// escapeAttachment leaves nothing that AppArmor would take for a pattern, a
// variable or the end of the string.
func escapeAttachment(path string) string {
	var b strings.Builder
	for _, c := range []byte(path) {
		if plain(c) || c == '/' {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, `\%03o`, c)
		}
	}
	return b.String()
}

func plain(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '-' || c == '_'
}

func appArmorRestriction(h *facts) Diagnosis {
	intro := "allow them for this program alone:"
	if h.engine != noEngine {
		intro = "allow them for this program alone, on the container's host:"
	}
	file := "/etc/apparmor.d/" + profileName(h.executable)
	profile := strings.TrimSuffix(AppArmorProfile(h.executable), "\n")
	return Diagnosis{
		AppArmorRestriction, layerNamespaces,
		"AppArmor restricts user namespaces to programs that have a profile (" + sysctlAppArmor + " is 1)",
		fix(intro,
			// Not a here-document, whose end would be missed once indented.
			paste(`printf '%s\n' '`+profile+"' | sudo tee "+file),
			paste("sudo apparmor_parser -r "+file),
			without(layerNamespaces)),
	}
}
