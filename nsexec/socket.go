//go:build linux

package nsexec

import "golang.org/x/sys/unix"

type socketKind struct{ domain, kind, protocol int }

// Socket returns a new socket that belongs to the jail's net namespace, as
// socket(2) would there. The host's user owns that namespace, so the host may
// bind any port with it, and change routes, while no process inside can.
// Raw sockets can be had only before [Jail.SetUp], when the stage drops its capabilities.
func (j *Jail) Socket(domain, kind, protocol int) (fd int, err error) {
	reply, err := j.call(&message{op: opSocket, socket: socketKind{domain, kind, protocol}}, nil)
	if err != nil {
		return NoFile, err
	}
	return reply.files[0], nil
}

func (s *stage) makeSocket(request *message) {
	fd, err := unix.Socket(request.socket.domain, request.socket.kind|unix.SOCK_CLOEXEC, request.socket.protocol)
	if err != nil {
		s.reply(request, &message{}, failed(StepSocket, "", err))
		return
	}
	defer release(fd)
	s.reply(request, &message{files: []int{fd}}, nil)
}
