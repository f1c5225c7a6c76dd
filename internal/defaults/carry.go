package defaults

// WithoutCredentials returns a setting with the logins taken out of its URLs,
// and reports false if it still seems to hold a secret.
func WithoutCredentials(value string) (string, bool) {
	value = withoutLogins(value)
	return value, !holdsSecret(value)
}
