//go:build linux

package cli_test

import (
	"encoding/binary"
	"net"
	"os"
	"os/exec"

	"github.com/jail/jail/internal/jailtest"
	"golang.org/x/sys/unix"
)

func (s *script) listen([]string) {
	// The kernel completes connections by itself, so nothing needs to accept them.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Check(err)
	s.Defer(func() { listener.Close() })
	s.Setenv("ADDRESS", listener.Addr().String())
}

func (s *script) bpf(args []string) {
	number, ok := map[string]uint32{"uname": unix.SYS_UNAME, "execve": unix.SYS_EXECVE}[args[1]]
	if !ok {
		s.Fatalf("add %s to the calls that this command knows", args[1])
	}
	program, err := binary.Append(nil, binary.NativeEndian, []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EDOM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	})
	s.Check(err)
	s.world.Write(s.MkAbs(args[0]), string(program))
}

func (s *script) compiler([]string) {
	jailtest.Need(s.t, "go", "pkg-config")
	if err := exec.Command("pkg-config", "--exists", "libseccomp").Run(); err != nil {
		jailtest.Lack(s.t, "libseccomp", "its headers are not installed")
	}
	bin := s.world.Mkdir(s.world.Root + "/bin")
	build := exec.Command("go", "build", "-buildvcs=false", "-tags", "libseccomp", "-o", bin, "../../cmd/jail-seccomp")
	build.Env = append(os.Environ(), "CGO_ENABLED=1")
	if out, err := build.CombinedOutput(); err != nil {
		s.Fatalf("building the compiler: %v\n%s", err, out)
	}
	s.Check(os.Chmod(bin+"/jail-seccomp", 0o755))
	s.host([]string{"cp", s.Getenv("JAIL"), bin})
	s.Setenv("JAIL", bin+"/jail")
}
