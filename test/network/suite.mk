# The tests of Java and of other kernels are a suite; the others are part of `make test`.
TEST_PACKAGES += curl:curl iproute2:ip python3
SUITES += test-network

test-network:
	@scripts/packages $(TEST_PACKAGES) default-jdk-headless:javac qemu-system-x86:qemu-system-x86_64 debian-archive-keyring
	$(HEAVY_TEST) -run 'Java|OtherKernels' ./test/network
