package seccomp

import _ "embed"

const nativeArch = 0xc000003e // AUDIT_ARCH_X86_64

var (
	//go:embed bpf/amd64/default.bpf
	defaultBPF string
	//go:embed bpf/amd64/no-async-signals.bpf
	noAsyncSignalsBPF string
	//go:embed bpf/amd64/no-foreign-limits.bpf
	noForeignLimitsBPF string
	//go:embed bpf/amd64/no-internet.bpf
	noInternetBPF string
	//go:embed bpf/amd64/no-local-sockets.bpf
	noLocalSocketsBPF string
	//go:embed bpf/amd64/no-shared-ipc.bpf
	noSharedIPCBPF string
)
