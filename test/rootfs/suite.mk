TEST_PACKAGES += busybox-static
