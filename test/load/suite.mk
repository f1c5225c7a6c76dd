SUITES += test-load

test-load:
	@scripts/packages gcc libc6-dev git:git
	$(HEAVY_TEST) ./test/load
	$(HEAVY_TEST) -race -short ./test/load
