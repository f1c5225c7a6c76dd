# These tests are part of `make test`.
TEST_PACKAGES += iproute2:ip python3-pip
