package seccomp

import (
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// defaultRules is the allowlist. A call that no rule matches fails with ENOSYS,
// as on an older kernel, which sends callers to their fallback. That is the
// intended answer for:
//
//   - clone3, whose flags are in memory where a filter cannot read them. C
//     libraries fall back to clone on ENOSYS and on nothing else.
//   - memfd_secret, which stops the host from hibernating and is often off.
//   - Calls that are obsolete or were never implemented.
//   - Calls newer than Linux 6.7, which the oldest supported libseccomp cannot
//     name: mseal, statmount, listmount, listns, open_tree_attr, file_getattr,
//     file_setattr, rseq_slice_yield and the lsm_* and *xattrat families.
func defaultRules() []rule {
	return slices.Concat(
		ordinaryRules(),
		refusedRules(),
		namespaceRules(),
		socketRules(),
		ioctlRules(),
		personalityRules(),
	)
}

const (
	systemVCalls = `ipc msgctl msgget msgrcv msgsnd semctl semget semop semtimedop semtimedop_time64
		shmat shmctl shmdt shmget`
	messageQueueCalls = `mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedreceive_time64
		mq_timedsend mq_timedsend_time64 mq_unlink`
)

func ordinaryRules() []rule {
	return []rule{
		// Files by name. The mounts and Landlock decide which ones. mknod makes
		// FIFOs; a device node would take a capability.
		allow(`access chdir creat faccessat faccessat2 fchdir getcwd getdents getdents64 link linkat
			mkdir mkdirat mknod mknodat open openat openat2 readlink readlinkat rename renameat
			renameat2 rmdir symlink symlinkat truncate truncate64 umask unlink unlinkat`),

		// Metadata, which read-only mounts protect. A file handle is only an
		// identifier while open_by_handle_at is refused.
		allow(`cachestat chmod chown chown32 fchmod fchmodat fchmodat2 fchown fchown32 fchownat
			fgetxattr flistxattr fremovexattr fsetxattr fstat fstat64 fstatat64 fstatfs fstatfs64
			futimesat getxattr lchown lchown32 lgetxattr listxattr llistxattr lremovexattr lsetxattr
			lstat lstat64 name_to_handle_at newfstatat removexattr setxattr stat stat64 statfs
			statfs64 statx utime utimensat utimensat_time64 utimes`),

		// I/O on descriptors that the process already holds.
		allow(`_llseek arm_fadvise64_64 arm_sync_file_range close close_range copy_file_range dup dup2
			dup3 fadvise64 fadvise64_64 fallocate fcntl fcntl64 fdatasync flock fsync ftruncate
			ftruncate64 lseek pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read
			readahead readv sendfile sendfile64 splice sync sync_file_range syncfs tee vmsplice
			write writev`),

		// Event loops and file watchers.
		allow(`_newselect epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait
			eventfd eventfd2 inotify_add_watch inotify_init inotify_init1 inotify_rm_watch poll
			ppoll ppoll_time64 pselect6 pselect6_time64 select`),

		// Linux AIO, for databases. Unlike io_uring it can only read, write,
		// sync and poll, so it is no way round the other rules.
		allow(`io_cancel io_destroy io_getevents io_pgetevents io_pgetevents_time64 io_setup io_submit`),

		// Sockets that exist. socketRules decides which can be made.
		allow(`accept accept4 bind connect getpeername getsockname getsockopt listen recv recvfrom
			recvmmsg recvmmsg_time64 recvmsg send sendmmsg sendmsg sendto setsockopt shutdown`),

		// The process's own memory, with what JIT compilers need.
		allow(`brk madvise map_shadow_stack membarrier memfd_create mincore mlock mlock2 mlockall mmap
			mmap2 mprotect mremap msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect
			remap_file_pages`),

		// NUMA placement, which the JVM, databases and numerical libraries use.
		allow(`get_mempolicy mbind migrate_pages move_pages set_mempolicy set_mempolicy_home_node`),

		// Starting, ending and waiting for processes. namespaceRules has clone.
		allow(`execve execveat exit exit_group fork getpgid getpgrp getpid getppid getsid gettid prctl
			setpgid setsid vfork wait4 waitid waitpid`),

		// Threads: their local storage and their locks.
		allow(`arch_prctl futex futex_requeue futex_time64 futex_wait futex_waitv futex_wake
			get_robust_list get_thread_area rseq set_robust_list set_thread_area set_tid_address`),

		// The private calls that 32-bit ARM has for thread storage, JIT
		// compilers and debuggers.
		allow(`breakpoint cacheflush get_tls set_tls`),

		// Signals. The PID namespace limits who can be sent one.
		allow(`kill pause restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo
			rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_sigtimedwait_time64 rt_tgsigqueueinfo
			sigaction sigaltstack signal signalfd signalfd4 sigpending sigprocmask sigreturn
			sigsuspend tgkill tkill`),

		// Debuggers, sanitizers and supervisors. The PID namespace and Landlock
		// keep them to the jail's own processes, and the kernel filters a call
		// after a tracer has changed it.
		allow(`kcmp pidfd_getfd pidfd_open pidfd_send_signal process_madvise process_mrelease
			process_vm_readv process_vm_writev ptrace`),

		// Identity. With no capability these cannot gain anything.
		allow(`capget capset getegid getegid32 geteuid geteuid32 getgid getgid32 getgroups getgroups32
			getresgid getresgid32 getresuid getresuid32 getuid getuid32 setfsgid setfsgid32 setfsuid
			setfsuid32 setgid setgid32 setgroups setgroups32 setregid setregid32 setresgid
			setresgid32 setresuid setresuid32 setreuid setreuid32 setuid setuid32`),

		// Scheduling and limits, which take a capability to raise.
		allow(`getcpu getpriority getrlimit getrusage ioprio_get ioprio_set nice prlimit64
			sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr
			sched_getparam sched_getscheduler sched_rr_get_interval sched_rr_get_interval_time64
			sched_setaffinity sched_setattr sched_setparam sched_setscheduler sched_yield
			setpriority setrlimit times ugetrlimit`),

		// Clocks and timers. The adjtime calls are also how a program reads the
		// clock's error; adjusting it takes a capability.
		allow(`adjtimex alarm clock_adjtime clock_adjtime64 clock_getres clock_getres_time64
			clock_gettime clock_gettime64 clock_nanosleep clock_nanosleep_time64 getitimer
			gettimeofday nanosleep setitimer time timer_create timer_delete timer_getoverrun
			timer_gettime timer_gettime64 timer_settime timer_settime64 timerfd_create
			timerfd_gettime timerfd_gettime64 timerfd_settime timerfd_settime64`),

		// Facts about the machine, and randomness.
		allow(`getrandom sysinfo uname`),

		// Shared memory, semaphores and queues, which PostgreSQL and fakeroot
		// need. The IPC namespace keeps them private.
		allow(systemVCalls),
		allow(messageQueueCalls),

		// Programs that confine themselves further, such as browsers.
		allow(`landlock_add_rule landlock_create_ruleset landlock_restrict_self seccomp`),
	}
}

// refusedRules turns ENOSYS into EPERM for calls that the kernel does have, so
// that the error message blames the sandbox and not the kernel's age.
func refusedRules() []rule {
	return []rule{
		// The view of the filesystem is fixed. Changing it could uncover what
		// is hidden, and a file handle ignores it altogether.
		refuse(`chroot fsconfig fsmount fsopen fspick mount mount_setattr move_mount open_by_handle_at
			open_tree pivot_root umount umount2`),

		// So are the namespaces and the names in them.
		refuse(`setdomainname sethostname setns`),

		// io_uring opens files and sockets without a system call, so no filter
		// sees it do so.
		refuse(`io_uring_enter io_uring_register io_uring_setup`),

		// Open to ordinary users, seldom needed, and common in kernel exploits.
		refuse(`bpf modify_ldt perf_event_open userfaultfd`),

		// The caller's session keyring is inherited, and may hold credentials.
		refuse(`add_key keyctl request_key`),

		// These watch the host.
		refuse(`fanotify_init fanotify_mark syslog`),

		// These administer it.
		refuse(`acct clock_settime clock_settime64 delete_module finit_module init_module ioperm iopl
			kexec_file_load kexec_load quotactl quotactl_fd reboot settimeofday stime swapoff swapon
			vhangup`),
	}
}

// namespaceRules refuses new namespaces: a user namespace comes with every
// capability, and with the kernel code that they unlock.
func namespaceRules() []rule {
	const (
		flags      = arg(0)
		namespaces = cloneNewCgroup | cloneNewIPC | cloneNewNet | cloneNewNS | cloneNewPID |
			cloneNewTime | cloneNewUser | cloneNewUTS
		resources = cloneFiles | cloneFS | cloneSighand | cloneSysVSem | cloneThread | cloneVM
	)
	rules := []rule{
		allow("clone", flags.masked(namespaces, 0)),
		// clone has no bit to spare, but unshare can still gain flags.
		allow("unshare", flags.masked(^uint32(resources), 0)),
	}
	for bit := uint32(1); bit != 0; bit <<= 1 {
		if namespaces&bit != 0 {
			rules = append(rules, refuse("clone unshare", flags.masked(bit, bit)))
		}
	}
	return rules
}

// socketRules allows the families that the network namespace confines and
// ordinary programs use. Of the rest, vsock reaches past the namespace, and
// most load a little-used kernel module on demand.
func socketRules() []rule {
	const family, kind, protocol = arg(0), arg(1), arg(2)

	// The only type with this bit is SOCK_PACKET, which turns AF_INET into
	// AF_PACKET.
	//
	// Every allow rule needs a condition beyond the family. libseccomp copies
	// each one to socketcall with the first argument replaced, and the refusals
	// there prevail only over a copy that has more conditions than they do.
	const packetBit = 8
	ordinary := kind.masked(packetBit, 0)

	rules := []rule{
		refuseSocketcall(socketcallSocket),
		refuseSocketcall(socketcallSocketpair),

		allow("socket socketpair", family.register(specs.OpEqualTo, afUnix), ordinary),
		allow("socket", family.register(specs.OpEqualTo, afInet), ordinary),
		allow("socket", family.register(specs.OpEqualTo, afInet6), ordinary),
		// getaddrinfo and getifaddrs list the interfaces this way.
		allow("socket", family.register(specs.OpEqualTo, afNetlink), ordinary,
			protocol.register(specs.OpEqualTo, netlinkRoute)),

		refuse("socket socketpair", kind.masked(packetBit, packetBit)),
		refuse("socketpair", family.register(specs.OpNotEqual, afUnix)),
		refuse("socket", family.register(specs.OpGreaterThan, afNetlink)),
		refuse("socket", family.register(specs.OpEqualTo, afNetlink),
			protocol.register(specs.OpNotEqual, netlinkRoute)),
	}
	for other := range uint64(afNetlink) {
		if other != afUnix && other != afInet && other != afInet6 {
			rules = append(rules, refuse("socket", family.register(specs.OpEqualTo, other)))
		}
	}
	return rules
}

// refuseSocketcall refuses one operation of i386's socket multiplexer outright,
// since its arguments are in memory. The direct call, which i386 also has, can
// be judged by its arguments. This rule must come before the direct call's.
func refuseSocketcall(operation uint64) rule {
	return refuse("socketcall", arg(0).register(specs.OpEqualTo, operation))
}

// ioctlRules allows every request but those that turn a terminal against its
// owner. libseccomp lets an unconditional allow swallow conditional refusals,
// so the allowed requests are spelled out too.
func ioctlRules() []rule {
	const request = arg(1)
	refused := []uint32{
		tiocsti,   // types into the terminal, for the caller's shell to run
		tioclinux, // does the same on a virtual console, by pasting
		tioccons,  // diverts the console's output
		tiocsetd,  // loads a line discipline, which outlasts the jail
	}
	var rules []rule
	for _, value := range refused {
		rules = append(rules, refuse("ioctl", request.is(value)))
	}
	for _, other := range request.noneOf(refused...) {
		rules = append(rules, allow("ioctl", other))
	}
	return rules
}

// personalityRules allows what setarch, debuggers and sanitizers ask for, and
// refuses the two flags that make data executable or map the null page.
func personalityRules() []rule {
	const (
		persona  = arg(0)
		harmless = perLinux32 | uname26 | addrNoRandomize | addrCompatLayout | addrLimit32Bit | addrLimit3GB
		// The query has every bit set. No flag uses the top one, so that tells
		// them apart.
		queryBit = 1 << 31
	)
	return []rule{
		allow("personality", persona.is(personalityQuery)),
		allow("personality", persona.masked(^uint32(harmless), 0)),
		refuse("personality", persona.masked(queryBit|readImpliesExec, readImpliesExec)),
		refuse("personality", persona.masked(queryBit|mmapPageZero, mmapPageZero)),
	}
}
