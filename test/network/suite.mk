# The tests of large programs are a suite; the others are part of `make test`.
TEST_PACKAGES += curl:curl iproute2:ip python3
SUITES += test-network

test-network:
	@scripts/packages $(TEST_PACKAGES) default-jdk-headless:javac
	$(HEAVY_TEST) -run Java ./test/network
