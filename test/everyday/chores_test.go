//go:build linux

package everyday

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jail/jail/internal/jailtest"
)

// The files that say when npm and Go last did their upkeep. test/programs checks
// that the real tools heed them.
const (
	npmStamp  = "~/.npm/_update-notifier-last-checked"
	trimStamp = "~/.cache/go-build/trim.txt"
	goMode    = "~/.config/go/telemetry/mode"
)

// overdue makes a home in which every chore is due.
func (w world) overdue() {
	w.control("mkdir -p ~/.npm/_cacache ~/.cache/go-build ~/.config/go/telemetry; printf 1 >" + trimStamp + "; printf local >" + goMode)
}

func (w world) wantFreshStamps(flags ...string) {
	w.t.Helper()
	before := time.Now().Unix()
	text := w.sh("test -n \"$(find "+npmStamp+" -mmin -60)\"; cat "+goMode+" "+trimStamp, flags...).OK(w.t)
	if trimmed, err := strconv.ParseInt(strings.TrimPrefix(text, "off"), 10, 64); err != nil || trimmed < before {
		w.t.Errorf("the stamps hold %q, want off and a time from %d on", text, before)
	}
}

func TestChoresAreNotDue(t *testing.T) {
	w := newWorld(t)
	w.overdue()
	defer jailtest.Freeze(t, w.Home)()
	w.wantFreshStamps()
	w.wantFreshStamps("--without", "overlay")
	// They are ordinary files, which no clean-up trips over.
	w.prints(w.sh("for f in "+npmStamp+" "+trimStamp+" "+goMode+"; do echo x >$f; rm $f; done; rm -r ~/.config"), "")
}

func TestStampsFollowLinkedCaches(t *testing.T) {
	w := newWorld(t)
	w.Symlink(w.Mkdir(w.Outside+"/npm"), w.Home+"/.npm")
	w.Symlink(w.Mkdir(w.Outside+"/cache"), w.Home+"/.cache")
	w.overdue()
	defer jailtest.Freeze(t, w.Outside)()
	w.wantFreshStamps()
}

func TestNoStampsInWhatLasts(t *testing.T) {
	w := newWorld(t)
	w.overdue()
	defer jailtest.Freeze(t, w.Home+"/.npm")()
	const own = "test ! -e " + npmStamp + "; cat " + goMode + " " + trimStamp
	w.prints(w.sh(own, "--rw", w.Home+"/.npm", "--ro", w.Home+"/.config", "--rw", w.Home+"/.cache/go-build"), "local1")
	w.prints(w.sh("ls -A ~", "--home", w.Mkdir(w.Outside+"/kept")), "")
}

func TestStampsGrantNoFolder(t *testing.T) {
	w := newWorld(t)
	w.overdue()
	if r := w.Jail("why", w.Home+"/.config"); !strings.Contains(r.Stdout+r.Stderr, "--ro") {
		t.Errorf("want the flag that shows the host's folder: %v", r)
	}
}

func TestNoStampsForAbsentTools(t *testing.T) {
	w := newWorld(t)
	w.prints(w.sh("ls -A ~"), "")
}

func TestOddStampsAreLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Home+"/.cache/go-build/trim.txt/kept", "kept")
	w.Symlink(w.Write(w.Home+"/notes", "private"), w.Home+"/.npm/_update-notifier-last-checked")
	w.Symlink(w.Mkdir(w.Home+"/dotfiles/config"), w.Home+"/.config")
	w.Mkdir(w.Home + "/.config/go/telemetry")
	defer jailtest.Freeze(t, w.Home)()
	w.prints(w.sh("ls -A ~; cat "+trimStamp+"/kept"), ".cache\nkept")
}
