package defaults

import "strings"

// secretWords mark a name, in any case, as that of a secret.
const secretWords names = "token secret password passwd passphrase credential apikey api_key api-key " +
	"access_key access-key private_key private-key authorization _auth"

// tokenPrefixes are how well-known services start their tokens.
const tokenPrefixes names = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ pypi- hf_ sk- sk_live_ rk_live_ xoxb- xoxp- AKIA ASIA AIza eyJ"

// minToken is the length of the shortest such token, an AWS key id.
const minToken = 20

// WithoutCredentials returns a setting with the logins taken out of its URLs,
// and reports false if it still seems to hold a secret.
func WithoutCredentials(value string) (string, bool) {
	value = withoutLogins(value)
	return value, !holdsSecret(value)
}

// SecretVariable reports whether NAME=VALUE looks like a secret, by either half.
func SecretVariable(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return secretName(name) || holdsSecret(value)
}

func secretName(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "tokeniz", "") // as in TOKENIZERS_PARALLELISM
	for word := range secretWords.all() {
		if strings.Contains(name, word) {
			return true
		}
	}
	return strings.HasSuffix(name, "_key") || strings.HasSuffix(name, "_pass") || strings.HasSuffix(name, "_pat")
}

// holdsSecret reports whether a variable's value or the text of a settings
// file seems to hold a secret. It is a second line of defence behind the
// allowlists, and cannot know a secret that looks like any other word.
func holdsSecret(text string) bool {
	return withoutLogins(text) != text || assignsSecret(text) || holdsToken(text) ||
		strings.Contains(text, "PRIVATE KEY-----") || strings.Contains(text, "<password>")
}

// assignsSecret looks for name=value and "name: value" with a secret's name.
func assignsSecret(text string) bool {
	for {
		i := strings.IndexAny(text, "=:")
		if i < 0 {
			return false
		}
		name := strings.TrimRight(text[:i], " \t\"'")
		name = name[strings.LastIndexFunc(name, notInWord)+1:]
		// A bare colon parts the folders of a search path.
		assigns := text[i] == '=' || strings.HasPrefix(text[i:], ": ")
		if assigns && secretName(name) && name != "credential-provider" && name != "global-credential-providers" {
			return true
		}
		text = text[i+1:]
	}
}

func holdsToken(text string) bool {
	for word := range strings.FieldsFuncSeq(text, notInWord) {
		// Tokens are random, which tells them from a folder named sk-learn-experiments.
		if len(word) < minToken || strings.ToLower(word) == word && !strings.ContainsAny(word, "0123456789") {
			continue
		}
		for prefix := range tokenPrefixes.all() {
			if strings.HasPrefix(word, prefix) {
				return true
			}
		}
	}
	return false
}

func notInWord(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// withoutLogins removes the user and password from each URL in text.
func withoutLogins(text string) string {
	before, rest, ok := strings.Cut(text, "://")
	if !ok {
		return text
	}
	// People leave slashes unescaped in passwords, so all that comes before an
	// @ goes, unless it reads as a host followed by a path.
	url := rest
	if end := strings.IndexAny(url, " \t\r\n\""); end >= 0 {
		url = url[:end]
	}
	url, _, _ = strings.Cut(url, "://")
	for at := strings.IndexByte(url, '@'); at >= 0 && !startsWithHost(url[:at]) && url[:at] != "git"; at = strings.IndexByte(url, '@') {
		url, rest = url[at+1:], rest[at+1:]
	}
	return before + "://" + withoutLogins(rest)
}

// startsWithHost reports whether s is a host, perhaps with a port, and a path.
func startsWithHost(s string) bool {
	authority, _, hasPath := strings.Cut(s, "/")
	_, port, _ := strings.Cut(authority, ":")
	return hasPath && strings.Trim(port, "0123456789") == ""
}
