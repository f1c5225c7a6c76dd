TEST_PACKAGES += strace:strace gdb:gdb make:make curl:curl perl:perl
