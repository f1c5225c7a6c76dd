//go:build linux && heavy

package hosts

import (
	"encoding/json"
	"testing"

	"github.com/jail/jail/internal/guest"
	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/test/hosts/verdict"
)

func TestNamespacesOff(t *testing.T) {
	t.Parallel()
	g, user := boot(t, guest.Config{Kernel: guest.Linux612, Files: map[string]string{
		"libhost": guest.Build(t, "amd64", "test/hosts/testdata/libhost"),
	}})

	for name, cause := range map[string]string{
		"user.max_user_namespaces":         "user-namespaces-off",
		"kernel.unprivileged_userns_clone": "user-namespaces-off",
		"user.max_net_namespaces":          "net-namespaces-off",
		"user.max_pid_namespaces":          "namespaces-off",
	} {
		t.Run(name, func(t *testing.T) {
			sysctl(t, g, name, "0")
			problem := user.Refuses(t, "", cause)
			mustSay(t, problem.Reason, name)
			user.Runs(t, problem.WayOut(t))
			if cause == "net-namespaces-off" {
				mustSay(t, problem.Fix, "--net host")
				user.Runs(t, "--net host")
			}
			paste(t, g.Root, problem)
			user.Runs(t, "")
		})
	}

	t.Run("library", func(t *testing.T) {
		sysctl(t, g, "user.max_user_namespaces", "0")
		const script = verdict.InProject + "libhost && ls"
		// Unmarshal would also reject the name of the file, had the command run.
		var problem verdict.Problem
		jailtest.Must(t, json.Unmarshal([]byte(user(t, script).OK(t)), &problem))
		if want := user.Refuses(t, "", "user-namespaces-off"); problem != want {
			t.Errorf("the library says %+v, and the probe %+v", problem, want)
		}
		paste(t, g.Root, problem)
		if got := user(t, script).OK(t); got != "mark\n" {
			t.Errorf("after the fix, got %q", got)
		}
	})

	for name, flags := range map[string]string{"user.max_user_namespaces": "-U", "user.max_net_namespaces": "-Urn"} {
		t.Run("used up "+name, func(t *testing.T) {
			// The holder prints its id once it has the namespace.
			holder := user(t, "mkfifo held; unshare "+flags+" sh -c 'echo $$; exec sleep 9999' >held & read -r pid <held; rm held; echo $pid").OK(t)
			defer g.Root(t, "kill "+holder)
			sysctl(t, g, name, "1")
			problem := user.Refuses(t, "", "namespaces-used-up")
			mustSay(t, problem.Reason, name+" is 1")
			paste(t, g.Root, problem)
			user.Runs(t, "")
		})
	}
}

func TestInsideJail(t *testing.T) {
	t.Parallel()
	_, user := boot(t, guest.Config{Kernel: guest.Linux612})
	for name, command := range map[string]string{
		"plain":            "jail --quiet -- sh -c",
		"variable removed": "jail --quiet -- env -u JAIL sh -c",
		"no namespaces":    "jail --quiet --without namespaces -- sh -c",
	} {
		t.Run(name, func(t *testing.T) {
			inside := through(user, command)
			problem := inside.Refuses(t, "", "already-confined")
			mustSay(t, problem.Reason, "already confined")
			inside.Runs(t, problem.WayOut(t))
		})
	}
}
