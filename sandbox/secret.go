package sandbox

// The kinds of notice about secrets and presets.
const (
	// NoticeSecret says why a request to a secret's host was not served.
	NoticeSecret NoticeKind = "secret"
	// NoticePreset is about a setting or a file that a preset leaves out.
	NoticePreset NoticeKind = "preset"
)
