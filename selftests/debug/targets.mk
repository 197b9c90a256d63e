# SPDX-License-Identifier: MIT
# The module's tests on a kernel that checks memory and locks, and those that need such a kernel.
#
#   CYCLES, FIRST_CYCLE  how often cycle_test loads and unloads the module, and where it begins
#   STRIDE               of the allocations for a link or the module, fail only one in so many
DEBUG_SERIES ?= $(lastword $(KERNELS))
DEBUG_KERNEL = $(DEBUG_SERIES)-debug
CYCLES ?= 1000
FIRST_CYCLE ?= 0
STRIDE ?= 1

DEBUG_SOURCES := $(sort $(wildcard selftests/debug/*_test.c))
DEBUG_PROGRAMS := $(addprefix $(O)/,$(call selected,$(DEBUG_SOURCES:.c=)))

$(call objects,selftests/debug): PART_FLAGS := $(HARNESS_FLAGS) -Wno-missing-prototypes
$(DEBUG_SOURCES:%.c=$(O)/%): $(O)/%: $(O)/obj/%.o $(RIG)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(SANITIZERS) -o $@ $^ $(LIBS) $(NETLINK_LIBS) -pthread

.PHONY: debug-module test-debug
debug-module: guest-tools
	@scripts/build-debug-kernel '$(DEBUG_SERIES)' selftests/debug/debug.config \
		$(call kernel-of,$(DEBUG_KERNEL))
	@$(MAKE) $(SUBMAKE_FLAGS) -s kmod-objects KDIR=$(call kernel-of,$(DEBUG_KERNEL))/build \
		KBUILD_ARGS="STRICT=1"

ifeq ($(DEBUG_SERIES),)
test-debug:
	@$(NO_KERNELS); exit 1
else
test-debug: kselftest nvcc debug-module
	@$(MAKE) $(SUBMAKE_FLAGS) all $(GUEST_PROGRAMS) $(DEBUG_PROGRAMS) \
		$(if $(filter %/nccl_test.py,$(GUEST_TESTS)),rig)
	@python=$$($(FIND_TORCH)) && $(call in-guest,$(DEBUG_KERNEL),-d -t 86400) \
		env CYCLES=$(CYCLES) FIRST_CYCLE=$(FIRST_CYCLE) STRIDE=$(STRIDE) \
		selftests/debug/watch scripts/run-selftests $(KSELFTEST) $(O) "$$python" \
		$(GUEST_TESTS) $(DEBUG_PROGRAMS)
endif
