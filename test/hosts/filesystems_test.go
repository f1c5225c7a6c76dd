//go:build linux && heavy

package hosts

import (
	"testing"

	"github.com/jail/jail/internal/guest"
	"github.com/jail/jail/test/hosts/verdict"
)

// Every other guest has followed the fix, and switched to a tmpfs.
func TestInitramfs(t *testing.T) {
	t.Parallel()
	_, user := boot(t, guest.Config{Kernel: guest.Linux61, StayOnInitramfs: true})
	problem := user.Refuses(t, "", "initramfs")
	user.Runs(t, problem.WayOut(t))
}

func TestFilesystems(t *testing.T) {
	t.Parallel()
	g, user := boot(t, guest.Config{Kernel: guest.Generic61, Share: t.TempDir()})

	for name, prepare := range map[string]string{"folder": "true", "mount": "mount -t tmpfs -o mode=755 tree $tree"} {
		t.Run("chroot into a "+name, func(t *testing.T) {
			tree := "/srv/" + name
			g.Root(t, "set -e; tree="+tree+"; mkdir $tree; "+prepare+`
				cp -a /bin /etc /usr /tmp /var /home $tree
				mkdir $tree/proc $tree/dev $tree/old
				mount -o rbind /dev $tree/dev`).OK(t)
			const asUser = ` sh -c 'exec su user -c "PATH=$PATH; $0"'`
			inside := through(g.Root, "chroot "+tree+asUser)

			paste(t, through(g.Root, "chroot "+tree+" sh -c"), inside.Refuses(t, "", "no-proc"))

			problem := inside.Refuses(t, "", "chroot")
			inside.Runs(t, problem.WayOut(t))
			mustSay(t, problem.Fix, "pivot_root")
			pivot := "mount -o rbind " + tree + " " + tree + " && cd " + tree + ` && pivot_root . old && exec "$@"`
			through(g.Root, "unshare -m sh -c "+quote(pivot)+" sh"+asUser).Runs(t, "")
		})
	}

	t.Run("no overlay", func(t *testing.T) {
		user(t, "mkdir -p ~/.cache/go-build").OK(t)
		defer user(t, "rm -r ~/.cache")
		g.Root(t, "rmmod overlay").OK(t)
		problem := user.Refuses(t, "", "no-overlay")
		user.Runs(t, problem.WayOut(t))
		g.Root(t, `dir=/lib/modules/$(uname -r); mkdir -p $dir && cp /modules/*overlay.ko $dir/overlay.ko && depmod`).OK(t)
		paste(t, g.Root, problem)
		user.Runs(t, "")
	})

	t.Run("9p", func(t *testing.T) {
		g.Root(t, "mount -t 9p -o trans=virtio share /mnt && mkdir /mnt/work && chown user /mnt/work").OK(t)
		const grant = "--rw /mnt/work "
		problem := user.Refuses(t, grant+"--without namespaces", "landlock-filesystem")
		mustSay(t, problem.Reason, "/mnt/work")
		user.Runs(t, "--without namespaces")
		// 9p makes a new inode at each lookup, unless a mount holds on to the old.
		user.Runs(t, grant)
		user(t, verdict.InProject+"jail --rw . "+grant+"-- touch /mnt/work/file && rm /mnt/work/file").OK(t)
	})
}
