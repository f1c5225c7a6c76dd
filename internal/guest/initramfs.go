//go:build linux

package guest

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

//go:embed init.sh
var initScript string

// An initramfs is a cpio archive in the "newc" format, owned by root.
type initramfs struct {
	bytes.Buffer
	entries map[string]bool
}

func makeInitramfs(c Config, busybox string, modules []string) ([]byte, error) {
	a := &initramfs{entries: map[string]bool{"/": true}}
	a.add("/init", unix.S_IFREG|0o755, initScript)
	a.add("/etc/passwd", unix.S_IFREG|0o644, "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n")
	a.add("/etc/group", unix.S_IFREG|0o644, "root:x:0:\nuser:x:1000:\n")
	a.add("/etc/hosts", unix.S_IFREG|0o644, "127.0.0.1 localhost\n::1 localhost\n")
	if c.StayOnInitramfs {
		a.add("/stay-on-initramfs", unix.S_IFREG|0o644, "")
	}
	if c.Disk {
		a.add("/has-disk", unix.S_IFREG|0o644, "")
	}
	files := map[string]string{"/bin/busybox": busybox}
	for i, module := range modules {
		files[fmt.Sprintf("/modules/%02d-%s", i, path.Base(module))] = module
	}
	for name, from := range c.Files {
		if !path.IsAbs(name) {
			name = "/usr/local/bin/" + name
		}
		files[name] = from
	}
	for name, from := range files {
		content, err := os.ReadFile(from)
		if err != nil {
			return nil, err
		}
		a.add(name, unix.S_IFREG|0o755, string(content))
	}
	a.record("TRAILER!!!", 0, "")
	return a.Bytes(), nil
}

// add also adds the missing parents, which the kernel would not make.
func (a *initramfs) add(name string, mode uint32, content string) {
	if parent := path.Dir(name); !a.entries[parent] {
		a.add(parent, unix.S_IFDIR|0o755, "")
	}
	a.entries[name] = true
	a.record(strings.TrimPrefix(name, "/"), mode, content)
}

func (a *initramfs) record(name string, mode uint32, content string) {
	a.WriteString("070701")
	// Inode, mode, uid, gid, links, time, size, four device numbers, name size, checksum.
	for _, field := range [...]int{len(a.entries), int(mode), 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0} {
		fmt.Fprintf(a, "%08x", field)
	}
	for _, part := range [...]string{name + "\x00", content} {
		a.WriteString(part)
		a.Write(make([]byte, -a.Len()&3))
	}
}
