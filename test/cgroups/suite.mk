SUITES += test-cgroups

# --memory, --cpus and --pids, in QEMU guests.
test-cgroups:
	@scripts/packages qemu-system-x86:qemu-system-x86_64 e2fsprogs debian-archive-keyring
	$(HEAVY_TEST) ./test/cgroups
