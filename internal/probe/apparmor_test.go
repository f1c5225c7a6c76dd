//go:build linux

package probe

import (
	"regexp"
	"strings"
	"testing"
)

func TestAppArmorProfile(t *testing.T) {
	const want = `abi <abi/4.0>,
profile jail-usr.bin.jail "/usr/bin/jail" flags=(unconfined) {
  userns,
}
`
	if got := AppArmorProfile("/usr/bin/jail"); got != want {
		t.Errorf("got:\n%s", got)
	}
}

// test/hosts checks, with a kernel, that such a profile attaches to its path.
func FuzzAppArmorProfile(f *testing.F) {
	for _, path := range []string{"/a b/**", `/"x" { file, }`, "/it's\n$(id)", `/@{HOME}\`, "/\xff", strings.Repeat("/long", 200)} {
		f.Add(path)
	}
	shape := regexp.MustCompile(`^abi <abi/4\.0>,\nprofile [\w.-]{1,255} "([\w./-]|\\[0-3][0-7][0-7])*" flags=\(unconfined\) \{\n  userns,\n\}\n$`)
	f.Fuzz(func(t *testing.T, path string) {
		if profile := AppArmorProfile(path); !shape.MatchString(profile) {
			t.Errorf("for %q:\n%s", path, profile)
		}
	})
}
