//go:build linux

package warm

import (
	"errors"
	"io"
	"math"
	"os"

	"github.com/jail/jail/sandbox"
	"golang.org/x/sys/unix"
)

// connectInput makes f the command's input. An open jail takes a file only by
// way of a pipe, which is filled before the command reads. So afterwards, rewind
// leaves the file's offset where the command stopped, for a loop such as
// `while read ...; do jail exec ...; done <list`.
func connectInput(cmd *sandbox.Cmd, f *os.File) (rewind func() error, err error) {
	rewind = func() error { return nil }
	info, err := f.Stat()
	if err != nil {
		return rewind, err
	}
	if null, err := os.Stat(os.DevNull); err == nil && os.SameFile(info, null) {
		return rewind, nil // programs that search tell this from an empty pipe
	}
	offset, err := f.Seek(0, io.SeekCurrent)
	if err != nil || !info.Mode().IsRegular() {
		cmd.Stdin = f
		return rewind, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return rewind, err
	}
	cmd.Stdin = r
	var copied int64
	fed := make(chan error, 1)
	go func() {
		var err error
		copied, err = io.Copy(w, io.NewSectionReader(f, offset, math.MaxInt64-offset))
		_ = w.Close()
		fed <- err
	}()
	return func() error {
		defer r.Close()
		_ = w.Close() // it may have been already
		if err := <-fed; err != nil && !errors.Is(err, os.ErrClosed) {
			return err
		}
		unread, err := unix.IoctlGetUint32(int(r.Fd()), unix.TIOCINQ)
		if err == nil {
			_, err = f.Seek(offset+max(copied-int64(unread), 0), io.SeekStart)
		}
		return err
	}, nil
}
