//go:build !amd64 && !arm64

package seccomp

// nativeArch matches no ABI, so a program that checks it allows nothing.
const nativeArch = 0

const (
	defaultBPF         = ""
	noAsyncSignalsBPF  = ""
	noForeignLimitsBPF = ""
	noInternetBPF      = ""
	noLocalSocketsBPF  = ""
	noSharedIPCBPF     = ""
)
