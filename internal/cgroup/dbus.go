//go:build linux

package cgroup

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// This is as much of D-Bus as one call to systemd takes. Every launch would pay
// twice for the initialisers of a library, whether it sets a limit or not.

const (
	kindCall   = 1
	kindError  = 3
	kindSignal = 4

	fieldPath      = 1
	fieldInterface = 2
	fieldMember    = 3
	fieldSignature = 8
)

var errGarbled = errors.New("its answer makes no sense")

// dial returns a connection on which the caller is authenticated.
func dial(socket string, deadline time.Time) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	conn := os.NewFile(uintptr(fd), socket)
	if err := greet(conn, fd, deadline); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func greet(conn *os.File, fd int, deadline time.Time) error {
	address := &unix.SockaddrUnix{Name: conn.Name()}
	err := unix.Connect(fd, address)
	for ; errors.Is(err, unix.EAGAIN) && time.Now().Before(deadline); err = unix.Connect(fd, address) {
		time.Sleep(10 * time.Millisecond) // its queue is full
	}
	if err != nil {
		return &os.PathError{Op: "connect to", Path: conn.Name(), Err: err}
	}
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return err
	}
	if peer.Pid == 0 {
		return errors.New("it runs in another PID namespace") // where the pid is some other process's
	}
	if err := conn.SetDeadline(deadline); err != nil {
		return err
	}
	if _, err := conn.WriteString("\x00AUTH EXTERNAL " + hex.EncodeToString([]byte(strconv.Itoa(os.Getuid()))) + "\r\nBEGIN\r\n"); err != nil {
		return err
	}
	// A signal may follow the line at once, so nothing is read ahead.
	var line []byte
	for next := make([]byte, 1); !bytes.HasSuffix(line, []byte("\r\n")) && len(line) < 512; line = append(line, next[0]) {
		if _, err := conn.Read(next); err != nil {
			return err
		}
	}
	if !bytes.HasPrefix(line, []byte("OK ")) {
		return errors.New("it does not accept this user")
	}
	return nil
}

// An encoder writes little-endian values, each aligned from its own start.
type encoder []byte

func (e *encoder) align(to int) { *e = append(*e, make([]byte, -len(*e)&(to-1))...) }

func (e *encoder) number(n uint32) {
	e.align(4)
	*e = binary.LittleEndian.AppendUint32(*e, n)
}

func (e *encoder) text(s string) {
	e.number(uint32(len(s)))
	*e = append(append(*e, s...), 0)
}

func (e *encoder) signature(s string) { *e = append(append(append(*e, byte(len(s))), s...), 0) }

func (e *encoder) array(alignment int, items func()) {
	e.number(0)
	length := len(*e) - 4
	e.align(alignment)
	start := len(*e)
	items()
	binary.LittleEndian.PutUint32((*e)[length:], uint32(len(*e)-start))
}

func methodCall(object, iface, member, signature string, body encoder) []byte {
	const version, serial = 1, 1
	e := encoder{'l', kindCall, 0, version}
	e.number(uint32(len(body)))
	e.number(serial)
	field := func(code byte, signature string) {
		e.align(8)
		e = append(e, code)
		e.signature(signature)
	}
	e.array(8, func() {
		field(fieldPath, "o")
		e.text(object)
		field(fieldInterface, "s")
		e.text(iface)
		field(fieldMember, "s")
		e.text(member)
		field(fieldSignature, "g")
		e.signature(signature)
	})
	e.align(8)
	return append(e, body...)
}

// A decoder reads values. Past the end, they are all zero.
type decoder struct {
	order binary.ByteOrder
	data  []byte
	at    int
}

func (d *decoder) align(to int) { d.at += -d.at & (to - 1) }

func (d *decoder) take(n int) []byte {
	if n < 0 || n > len(d.data)-d.at {
		d.at = len(d.data)
		return make([]byte, 4)[:min(max(n, 0), 4)]
	}
	d.at += n
	return d.data[d.at-n : d.at]
}

func (d *decoder) number() uint32 {
	d.align(4)
	return d.order.Uint32(d.take(4))
}

func (d *decoder) text() string      { return d.terminated(int(d.number())) }
func (d *decoder) signature() string { return d.terminated(int(d.take(1)[0])) }

func (d *decoder) terminated(length int) string {
	return string(bytes.TrimRight(d.take(length+1), "\x00"))
}

type message struct {
	kind   byte
	member string
	body   decoder
}

func receive(r io.Reader) (*message, error) {
	const fixedSize, maxSize = 16, 1 << 24
	fixed := make([]byte, fixedSize)
	if _, err := io.ReadFull(r, fixed); err != nil {
		return nil, err
	}
	var order binary.ByteOrder = binary.LittleEndian
	if fixed[0] == 'B' {
		order = binary.BigEndian
	}
	bodySize, fieldsSize := order.Uint32(fixed[4:]), order.Uint32(fixed[12:])
	if max(bodySize, fieldsSize) > maxSize {
		return nil, errGarbled
	}
	bodyStart := (fieldsSize + 7) &^ 7
	rest := make([]byte, bodyStart+bodySize)
	if _, err := io.ReadFull(r, rest); err != nil {
		return nil, err
	}
	m := &message{kind: fixed[1], body: decoder{order: order, data: rest[bodyStart:]}}
	for fields := (decoder{order: order, data: rest[:fieldsSize]}); fields.at < len(fields.data); fields.align(8) {
		switch code := fields.take(1)[0]; fields.signature() {
		case "s", "o":
			if value := fields.text(); code == fieldMember {
				m.member = value
			}
		case "g":
			fields.signature()
		case "u":
			fields.number()
		default:
			return nil, errGarbled
		}
	}
	return m, nil
}
