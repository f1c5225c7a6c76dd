package sandbox

// The kinds of notice about git data that lies outside a grant.
const (
	// NoticeNotCarried is about a change to a shared repository, such as to a tag
	// or another branch, that was not carried over to the host.
	NoticeNotCarried NoticeKind = "not-carried"
	// NoticeRecovered is about git changes of an earlier run that was cut short.
	NoticeRecovered NoticeKind = "recovered"
	// NoticeGitReadOnly says that commits will fail in a checkout, and why.
	NoticeGitReadOnly NoticeKind = "git-read-only"
)
