//go:build linux && heavy

// Package containers tests jail inside containers.
package containers

import (
	"slices"
	"strings"
	"testing"

	"github.com/jail/jail/internal/jailtest"
)

func TestDocker(t *testing.T) {
	t.Parallel()
	r := crun(t)
	for name, uid := range map[string]uint32{"user": 1000, "root": 0} {
		t.Run("default/"+name, func(t *testing.T) { testDefault(t, newContainer(r, uid)) })
		t.Run("masked proc/"+name, func(t *testing.T) { testMaskedProc(t, newContainer(r, uid)) })
	}
	t.Run("CAP_SYS_ADMIN", func(t *testing.T) { testSysAdmin(t, newContainer(r, 0)) })
	t.Run("no capabilities", func(t *testing.T) { testNoCapabilities(t, newContainer(r, 0)) })
	t.Run("profile older than Landlock", func(t *testing.T) { testOldProfile(t, newContainer(r, 1000)) })
}

func testDefault(t *testing.T, c *container) {
	host := c.host()
	problem := host.Refuses(t, "", "syscall-filter")
	host.Runs(t, problem.WayOut(t))
	c.follow(t, problem)
	host.Runs(t, "")

	// The fix asks for no more than it must.
	c.unmasked = false
	host.Refuses(t, "", "masked-proc")
}

func testMaskedProc(t *testing.T, c *container) {
	c.profile = nil
	host := c.host()
	problem := host.Refuses(t, "", "masked-proc")
	if strings.Contains(problem.Fix, "seccomp") {
		t.Errorf("the fix goes too far:\n%s", problem.Fix)
	}
	host.Runs(t, problem.WayOut(t))
	c.follow(t, problem)
	host.Runs(t, "")
}

// With this capability Docker's filter allows all that jail needs but pivot_root.
func testSysAdmin(t *testing.T, c *container) {
	c.capabilities, c.unmasked = append(c.capabilities, "CAP_SYS_ADMIN"), true
	c.follow(t, c.host().Refuses(t, "", "syscall-filter"))
	c.host().Runs(t, "")
}

func testNoCapabilities(t *testing.T, c *container) {
	c.capabilities, c.profile, c.unmasked = nil, nil, true
	problem := c.host().Refuses(t, "", "root-unmappable")
	c.host().Runs(t, problem.WayOut(t))
	c.follow(t, problem)
	c.host().Runs(t, "")
}

func testOldProfile(t *testing.T, c *container) {
	for _, rule := range c.profile.Syscalls {
		rule.Names = slices.DeleteFunc(rule.Names, func(name string) bool { return strings.HasPrefix(name, "landlock_") })
	}
	c.follow(t, c.host().Refuses(t, "--without namespaces", "syscall-filter"))
	c.host().Runs(t, "--without namespaces")
}

func TestGVisor(t *testing.T) {
	t.Parallel()
	host := newContainer(runsc(t), 1000).host()
	if result := host(t, "true"); result.Status != 0 {
		jailtest.Lack(t, "gvisor", result.Stderr)
	}
	for _, flags := range []string{"", "--without namespaces", "--without landlock"} {
		host.Refuses(t, flags, "gvisor")
	}
}
