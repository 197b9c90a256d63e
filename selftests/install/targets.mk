# SPDX-License-Identifier: MIT
# The tests of "make install" and of the packages. None installs anything of ours on this machine.
INSTALL_TESTS := $(call selected,$(sort $(wildcard selftests/install/*_test.py)))
INSTALL_RUNS := $(INSTALL_TESTS:selftests/install/%.py=install-test/%)
INSTALL_SERIES = $(lastword $(KERNELS))
INSTALL_KERNEL = $(if $(KERNELS),$(call kernel-of,$(INSTALL_SERIES)))

.PHONY: install-tools test-install test-deb-guest
install-tools: kselftest nvcc
	@scripts/install-packages deb install-tests $(if $(KERNELS),guest)
	@$(if $(KERNELS),scripts/install-kernel $(INSTALL_SERIES) $(INSTALL_KERNEL))

# They compile on every processor, and must not disturb the tests beside them that measure time.
install-test/%:
	@mkdir -p $(O) && python=$$($(FIND_TORCH)) && TRAINEMU_GUEST_KERNEL=$(INSTALL_KERNEL) \
		nice scripts/run-selftests $(KSELFTEST) $(O) "$$python" selftests/install/$*.py

test-install: install-tools
	@$(MAKE) $(call side-by-side,$(INSTALL_RUNS))

# Not a part of "make test", since a guest takes minutes to compile the module.
test-deb-guest: install-tools
ifeq ($(KERNELS),)
	@$(NO_KERNELS)
else
	@$(MAKE) --no-print-directory deb
	@selftests/guest/run -t 3600 $(INSTALL_KERNEL) - selftests/install/in-guest.sh $(O)/deb $(INSTALL_KERNEL)
endif
