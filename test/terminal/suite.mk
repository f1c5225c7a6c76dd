TEST_PACKAGES += bash:bash less:less vim:vim perl:perl
