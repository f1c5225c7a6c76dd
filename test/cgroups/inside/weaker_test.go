//go:build linux && heavy

package inside

import (
	"os"
	"testing"

	"github.com/jail/jail/internal/jailtest"
	"github.com/jail/jail/sandbox"
)

func TestWeakerMemoryHog(t *testing.T) {
	withNeighbour(t, sandbox.LayerCgroup)
	jail(t, "--without cgroup --memory 32M", "exec dd if=/dev/zero of=/dev/null bs=100M").
		expect(t, 137, "memory", "memory is sampled", "reached --memory 32MiB")
}

func TestWeakerForkBomb(t *testing.T) {
	withNeighbour(t, sandbox.LayerCgroup)
	const flags = "--without cgroup --pids 24"
	if os.Getuid() == 0 {
		jail(t, flags, bomb).expect(t, 137, "pids", "root is exempt", "reached --pids 24")
		return
	}
	// RLIMIT_NPROC stops the bomb, perhaps between two samples.
	if o := jail(t, flags, bomb); o.Status != 1 && o.Limit != "pids" {
		t.Errorf("the bomb was not stopped: %v", o.Result)
	}
	jail(t, flags, "while :; do sleep 999 & done").expect(t, 2, "pids", "can't fork", "reached --pids 24")
}

func TestWeakerWarmJailCarriesOn(t *testing.T) {
	j := open(t, sandbox.Policy{PIDs: 24, Without: []sandbox.Layer{sandbox.LayerCgroup}})
	if err := j.Command(t.Context(), "sh", "-c", bomb).Run(); err == nil {
		t.Fatal("the bomb succeeded")
	}
	jailtest.Eventually(t, "room to fork", func() bool { return j.Command(t.Context(), "sh", "-c", "(true); true").Run() == nil })
}
