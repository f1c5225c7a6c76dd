package seccomp

import _ "embed"

const nativeArch = 0xc00000b7 // AUDIT_ARCH_AARCH64

var (
	//go:embed bpf/arm64/default.bpf
	defaultBPF string
	//go:embed bpf/arm64/no-async-signals.bpf
	noAsyncSignalsBPF string
	//go:embed bpf/arm64/no-foreign-limits.bpf
	noForeignLimitsBPF string
	//go:embed bpf/arm64/no-internet.bpf
	noInternetBPF string
	//go:embed bpf/arm64/no-local-sockets.bpf
	noLocalSocketsBPF string
	//go:embed bpf/arm64/no-shared-ipc.bpf
	noSharedIPCBPF string
)
