package seccomp

// Linux's values, which x86-64, i386, arm64 and arm agree on. They are spelled
// out because a profile must not depend on the system that builds it.
const (
	eperm  = 1
	enosys = 38

	afUnix    = 1
	afInet    = 2
	afInet6   = 10
	afNetlink = 16

	sockDgram    = 2
	sockRaw      = 3
	sockTypeMask = 0xf
	netlinkRoute = 0

	socketcallSocket     = 1
	socketcallSocketpair = 8

	fSetfl = 4
	oAsync = 0x2000

	tiocsti   = 0x5412
	tioclinux = 0x541c
	tioccons  = 0x541d
	tiocsetd  = 0x5423
	fioasync  = 0x5452

	cloneNewTime   = 0x00000080
	cloneVM        = 0x00000100
	cloneFS        = 0x00000200
	cloneFiles     = 0x00000400
	cloneSighand   = 0x00000800
	cloneThread    = 0x00010000
	cloneNewNS     = 0x00020000
	cloneSysVSem   = 0x00040000
	cloneNewCgroup = 0x02000000
	cloneNewUTS    = 0x04000000
	cloneNewIPC    = 0x08000000
	cloneNewUser   = 0x10000000
	cloneNewPID    = 0x20000000
	cloneNewNet    = 0x40000000

	perLinux32       = 0x0000008
	uname26          = 0x0020000
	addrNoRandomize  = 0x0040000
	mmapPageZero     = 0x0100000
	addrCompatLayout = 0x0200000
	readImpliesExec  = 0x0400000
	addrLimit32Bit   = 0x0800000
	addrLimit3GB     = 0x8000000
	personalityQuery = 0xffffffff
)
