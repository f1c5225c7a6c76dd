SUITES += test-containers

# Docker's default confinement under crun, in a guest; and gVisor, which needs root.
test-containers:
	@scripts/packages qemu-system-x86:qemu-system-x86_64 runsc:runsc debian-archive-keyring
	$(HEAVY_TEST) ./test/containers
