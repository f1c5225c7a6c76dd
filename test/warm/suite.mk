TEST_PACKAGES += bash:bash iproute2:ip perl:perl util-linux:prlimit
