//go:build linux

package warm

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A frame is a header, then a message as JSON. The header holds the version of
// the protocol and the length of the message, and keeps that form in every version.
const (
	version    = 1
	headerSize = 8
	// maxMessage is more than the kernel's largest argument list, escaped.
	maxMessage = 64 << 20
	// maxFiles is the kernel's limit on descriptors in one message.
	maxFiles = 253
	// patience bounds a wait that only a stopped process makes long.
	patience = 30 * time.Second
)

var (
	errVersion = errors.New("it was started by another version of jail")
	errGarbled = errors.New("garbled message on the control socket")
)

// A link is one end of a connection. One goroutine receives; any may send.
type link struct {
	*net.UnixConn
	sending sync.Mutex
}

// linkOn makes a link of a copy of a socket.
func linkOn(f *os.File) (*link, error) {
	conn, err := net.FileConn(f)
	if err != nil {
		return nil, err
	}
	local, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(unix.EAFNOSUPPORT, conn.Close())
	}
	return &link{UnixConn: local}, nil
}

func (l *link) send(m *message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	frame := binary.BigEndian.AppendUint32(nil, version)
	frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(body))), body...)
	var rights []byte
	if len(m.files) > 0 {
		fds := make([]int, len(m.files))
		for i, f := range m.files {
			fds[i] = int(f.Fd())
		}
		rights = unix.UnixRights(fds...)
	}

	l.sending.Lock()
	defer l.sending.Unlock()
	if err := l.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	n, _, err := l.WriteMsgUnix(frame, rights, nil)
	if err == nil && n < len(frame) {
		_, err = l.Write(frame[n:])
	}
	if err != nil {
		_ = l.CloseWrite() // nothing can follow part of a frame
	}
	return err
}

// tell sends a message to a peer that may be gone, which receive will notice.
func (l *link) tell(m *message) { _ = l.send(m) }

// receive returns the next message. The caller must close its files.
func (l *link) receive() (*message, error) {
	header, rights := make([]byte, headerSize), make([]byte, unix.CmsgSpace(4*maxFiles))
	n, size, flags, _, err := l.ReadMsgUnix(header, rights)
	if err != nil {
		return nil, err
	}
	m := new(message)
	if m.files, err = parseRights(rights[:size]); err == nil {
		err = l.readRest(header, n, m)
	}
	if err == nil && flags&unix.MSG_CTRUNC != 0 {
		err = unix.EMFILE // the kernel drops what does not fit the receiver's table
	}
	if err != nil {
		closeFiles(m.files)
		return nil, err
	}
	return m, nil
}

// readRest reads a frame whose first n bytes are in header already.
func (l *link) readRest(header []byte, n int, m *message) error {
	if _, err := io.ReadFull(l, header[n:]); err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(header[4:])
	switch {
	case binary.BigEndian.Uint32(header) != version:
		return errVersion
	case length > maxMessage:
		return errGarbled
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(l, body); err != nil {
		return err
	}
	if json.Unmarshal(body, m) != nil {
		return errGarbled
	}
	return nil
}

func parseRights(rights []byte) (files []*os.File, err error) {
	controls, err := unix.ParseSocketControlMessage(rights)
	for i := 0; i < len(controls) && err == nil; i++ {
		var fds []int
		fds, err = unix.ParseUnixRights(&controls[i])
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "the caller's stream"))
		}
	}
	return files, err
}

// closeFiles closes copies of descriptors, whose originals are another process's.
func closeFiles(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// peer returns the credentials of the process at the other end.
func (l *link) peer() (cred *unix.Ucred, err error) {
	raw, err := l.SyscallConn()
	if err != nil {
		return nil, err
	}
	errControl := raw.Control(func(fd uintptr) { cred, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	return cred, errors.Join(err, errControl)
}
