//go:build linux

package guest

import (
	"path/filepath"
	"testing"

	"github.com/jail/jail/internal/guest/debian"
	"github.com/jail/jail/internal/jailtest"
)

// A Kernel is a line of Debian 12's kernels, of which a guest gets the newest.
type Kernel struct {
	Name        string
	Arch        string // as Go and Debian both spell it
	LandlockABI int

	pattern string   // of the package's name
	modules []string // in the order to load them
}

// The kernels.
var (
	Linux61  = Kernel{"6.1", "amd64", 2, `linux-image-6\.1\.0-\d+-cloud-amd64`, []string{"overlay"}}
	Linux612 = Kernel{"6.12", "amd64", 6, `linux-image-6\.12\.\d+\+deb12-cloud-amd64`, []string{"overlay"}}
	Arm64    = Kernel{"6.1-arm64", "arm64", 2, `linux-image-6\.1\.0-\d+-cloud-arm64`, []string{"overlay"}}
	// Generic61 is a larger download, and the only one with 9p.
	Generic61 = Kernel{"6.1-generic", "amd64", 2, `linux-image-6\.1\.0-\d+-amd64`, []string{
		"overlay", "virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci",
		"netfs", "fscache", "9pnet", "9pnet_virtio", "9p",
	}}
)

// fetch returns the paths of the kernel's image, of its modules, and of busybox.
func (k Kernel) fetch(t testing.TB) (image string, modules []string, busybox string) {
	t.Helper()
	files := []string{"vmlinuz-*", "busybox"}
	for _, module := range k.modules {
		files = append(files, module+".ko*")
	}
	dir := debian.Fetch(t, debian.Request{
		Suite: "bookworm", Arch: k.Arch, Packages: []string{k.pattern, "busybox-static"}, Files: files,
	})
	for i, pattern := range files {
		found, err := filepath.Glob(filepath.Join(dir, pattern))
		jailtest.Must(t, err)
		if len(found) != 1 {
			t.Fatalf("want one %s in %s, found %q", pattern, dir, found)
		}
		files[i] = found[0]
	}
	return files[0], files[2:], files[1]
}

// machine returns the emulator, its arguments, and the name of its serial port.
func (k Kernel) machine() (qemu string, args []string, console string) {
	if k.Arch == "arm64" {
		// Emulating the pointer authentication of "max" is several times slower.
		return "qemu-system-aarch64", []string{"-machine", "virt", "-cpu", "cortex-a72"}, "ttyAMA0"
	}
	return "qemu-system-x86_64", []string{"-cpu", "max"}, "ttyS0"
}
