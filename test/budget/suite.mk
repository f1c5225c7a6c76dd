TEST_PACKAGES += strace:strace
