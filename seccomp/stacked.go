package seccomp

import "github.com/opencontainers/runtime-spec/specs-go"

func noAsyncSignalsRules() []rule {
	return []rule{
		// Passing O_ASYNC to open has no effect, so these are the only two
		// ways to turn it on.
		refuse("fcntl fcntl64", arg(1).is(fSetfl), arg(2).masked(oAsync, oAsync)),
		refuse("ioctl", arg(1).is(fioasync)),
	}
}

func noForeignLimitsRules() []rule {
	// The kernel asks only for the same user, and takes the id of any thread.
	const pid, limit = arg(0), arg(2)
	return []rule{refuse("prlimit64", pid.register(specs.OpNotEqual, 0), limit.register(specs.OpNotEqual, 0))}
}

func noInternetRules() []rule {
	return []rule{
		// Neither family has socket pairs, so socket is the only source.
		refuseSocketcall(socketcallSocket),
		refuse("socket", arg(0).is(afInet)),
		refuse("socket", arg(0).is(afInet6)),
	}
}

func noLocalSocketsRules() []rule {
	return []rule{
		refuseSocketcall(socketcallSocket),
		refuseSocketcall(socketcallSocketpair),
		refuse("socket", arg(0).is(afUnix)),

		// Either end of a datagram pair can still send to any address. For
		// AF_UNIX, SOCK_RAW is another name for SOCK_DGRAM.
		refuse("socketpair", arg(1).masked(sockTypeMask, sockDgram)),
		refuse("socketpair", arg(1).masked(sockTypeMask, sockRaw)),
	}
}

func noSharedIPCRules() []rule {
	return []rule{
		// Their keys and names are not paths, so nothing else confines them.
		// i386's ipc multiplexer is refused whole: it ignores the upper half of
		// its operation, and a rule for each operation would not.
		refuse(systemVCalls),
		refuse(messageQueueCalls),
	}
}
