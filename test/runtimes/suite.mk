SUITES += test-runtimes

# --runtime and policy --oci: crun in a guest; runc and gVisor on this machine.
test-runtimes:
	@scripts/packages qemu-system-x86:qemu-system-x86_64 runsc:runsc runc:runc busybox-static curl:curl debian-archive-keyring
	$(HEAVY_TEST) ./test/runtimes
