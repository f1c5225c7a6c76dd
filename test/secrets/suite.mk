# These tests are part of `make test`.
TEST_PACKAGES += curl:curl wget:wget python3 iproute2:ip default-jdk-headless:javac
