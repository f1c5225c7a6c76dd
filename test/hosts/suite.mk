SUITES += test-hosts

# Other kernels, and hosts that lack something, in QEMU guests.
test-hosts:
	@scripts/packages qemu-system-x86:qemu-system-x86_64 qemu-system-arm:qemu-system-aarch64 e2fsprogs debian-archive-keyring
	$(HEAVY_TEST) ./test/hosts
