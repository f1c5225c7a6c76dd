//go:build linux

package gitrepo

import "strings"

// withoutSecrets returns c without its credentials, and whether it had any.
func (c config) withoutSecrets() (clean config, changed bool) {
	for _, s := range c {
		section, subsection, name := s.split()
		if section == "credential" || isSecretName(name) || withoutTokens(subsection) != subsection {
			changed = true
			continue
		}
		value := withoutTokens(s.value)
		if strings.HasSuffix(name, "proxy") && !strings.Contains(value, "://") {
			value = value[strings.LastIndexByte(value, '@')+1:]
		}
		changed = changed || value != s.value
		s.value = value
		clean = append(clean, s)
	}
	return clean, changed
}

func isSecretName(name string) bool {
	for _, ending := range []string{"extraheader", "token", "password", "pass", "secret", "apikey", "api-key"} {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return false
}

// withoutTokens removes the credentials from every URL in text. A user name
// alone is often a token too, except for ssh, which needs it.
func withoutTokens(text string) string {
	parts := strings.Split(text, "://")
	for i := 1; i < len(parts); i++ {
		end := strings.IndexAny(parts[i]+"/", "/ \t\n")
		at := strings.LastIndexByte(parts[i][:end], '@')
		if at >= 0 && (!strings.HasSuffix(parts[i-1], "ssh") || strings.Contains(parts[i][:at], ":")) {
			parts[i] = parts[i][at+1:]
		}
	}
	return strings.Join(parts, "://")
}
