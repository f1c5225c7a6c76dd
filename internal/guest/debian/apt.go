//go:build linux

package debian

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"

// The machine's configuration still applies, for the sake of its proxies, but
// not its hooks and extra indexes.
const aptConfig = `
Dir::State "%[1]s";
Dir::State::Lists "%[1]s/lists";
Dir::State::status "/dev/null";
Dir::Cache "%[1]s";
Dir::Etc::SourceList "%[1]s/sources.list";
Dir::Etc::SourceParts "/dev/null";
Dir::Etc::PreferencesParts "%[1]s/lists/partial";
#clear APT::Architectures;
APT::Architecture "%[2]s";
APT::Architectures { "%[2]s"; };
APT::Default-Release "";
Acquire::Languages "none";
Acquire::Retries "3";
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
`

// An apt is a private state folder with the index of one suite.
type apt struct{ dir string }

func newApt(t testing.TB, suite, arch string) apt {
	t.Helper()
	jailtest.Need(t, "apt-get", "apt-cache", "dpkg-deb")
	if _, err := os.Stat(keyring); err != nil {
		jailtest.Lack(t, "debian", err.Error())
	}
	sources := fmt.Sprintf("deb [signed-by=%[1]s] %[2]s %[3]s main\ndeb [signed-by=%[1]s] %[2]s-security %[3]s-security main\n",
		keyring, mirror(t), suite)
	a := apt{t.TempDir()}
	jailtest.Must(t, os.MkdirAll(a.dir+"/lists/partial", 0o755))
	jailtest.Must(t, os.WriteFile(a.dir+"/sources.list", []byte(sources), 0o644))
	jailtest.Must(t, os.WriteFile(a.dir+"/apt.conf", fmt.Appendf(nil, aptConfig, a.dir, arch), 0o644))
	a.run(t, "apt-get", "--error-on=any", "update")
	return a
}

func mirror(t testing.TB) string {
	t.Helper()
	if set := os.Getenv("JAIL_TEST_DEBIAN_MIRROR"); set != "" {
		return strings.TrimSuffix(set, "/")
	}
	out, err := exec.Command("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").Output()
	jailtest.Must(t, err)
	for source := range strings.FieldsSeq(string(out)) {
		if u, err := url.Parse(source); err == nil && u.Path == "/debian/" {
			return strings.TrimSuffix(source, "/")
		}
	}
	jailtest.Lack(t, "debian", "apt's sources name no Debian mirror; set JAIL_TEST_DEBIAN_MIRROR")
	return ""
}

func (a apt) run(t testing.TB, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, append([]string{"-q", "-c", a.dir + "/apt.conf"}, args...)...)
	cmd.Dir, cmd.Stderr = a.dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

// download returns the file of the newest package whose name matches.
func (a apt) download(t testing.TB, pattern string) string {
	t.Helper()
	whole := regexp.MustCompile("^(?:" + pattern + ")$")
	names := slices.DeleteFunc(strings.Fields(a.run(t, "apt-cache", "pkgnames")),
		func(name string) bool { return !whole.MatchString(name) })
	if len(names) == 0 {
		t.Fatalf("no package matches %s", pattern)
	}
	name := slices.MaxFunc(names, func(a, b string) int { return slices.Compare(numbers(a), numbers(b)) })
	a.run(t, "apt-get", "download", name)
	files, err := filepath.Glob(filepath.Join(a.dir, name+"_*.deb"))
	if err != nil || len(files) != 1 {
		t.Fatalf("downloading %s gave %q (%v)", name, files, err)
	}
	return files[0]
}

func numbers(name string) []int {
	var all []int
	for digits := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits)
		all = append(all, n)
	}
	return all
}
