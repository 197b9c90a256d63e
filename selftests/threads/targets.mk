# SPDX-License-Identifier: MIT
# Some of the tests on this machine again, with ThreadSanitizer.
THREADED := $(O)/threads
THREAD_TESTS := $(call selected,$(sort $(wildcard selftests/threads/*_test.py)))

.PHONY: test-threads
test-threads: kselftest nvcc
	@$(MAKE) $(SUBMAKE_FLAGS) O=$(THREADED) SANITIZE=thread all rig
	@python=$$($(FIND_TORCH)) && \
		scripts/run-selftests $(KSELFTEST) $(THREADED) "$$python" $(THREAD_TESTS)
