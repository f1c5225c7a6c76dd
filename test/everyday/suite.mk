# These tests are part of `make test`.
TEST_PACKAGES += python3 strace:strace openssh-client:ssh mount:mount
