SUITES += test-agents

test-agents:
	@scripts/packages nodejs:node npm:npm git:git iproute2:ip
	$(HEAVY_TEST) ./test/agents
