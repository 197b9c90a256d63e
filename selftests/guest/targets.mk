# SPDX-License-Identifier: MIT
# The module's tests and benchmark. They run in guests, and never load it on this machine.
#
#   KERNELS  the series of Debian's kernels to boot
KERNELS_bookworm := 6.1 6.12
KERNELS_trixie := 6.12
KERNELS ?= $(KERNELS_$(shell . /etc/os-release && echo "$$VERSION_CODENAME"))
NO_KERNELS = echo "the module is not checked: that needs Debian 12 or 13, or a series of apt's in KERNELS" >&2
BENCH_KERNEL = $(lastword $(KERNELS))

kernel-of = $(TOOLS)/kernels/$(1)
module-of = $(O)/kmod/$(notdir $(realpath $(call kernel-of,$(1))/build))/trainemu.ko
# Usage: $(call in-guest,SERIES,OPTIONS) COMMAND...
in-guest = selftests/guest/run $(2) $(call kernel-of,$(1)) $(call module-of,$(1))

# Not sanitized: under software emulation that takes several times as long.
GUEST_SOURCES := $(sort $(wildcard selftests/kmod/*_test.c))
GUEST_PROGRAMS := $(addprefix $(O)/,$(call selected,$(GUEST_SOURCES:.c=)))
GUEST_TESTS := $(strip $(GUEST_PROGRAMS) $(call selected,$(sort $(wildcard selftests/kmod/*_test.py))))
RIG := $(patsubst %,$(O)/obj/%.o,selftests/kmod/rig selftests/kmod/wire daemon/loop daemon/bytes) \
	$(call objects,daemon/engine) $(LIBEMU)
KMOD_BENCHES := $(O)/selftests/bench/nic $(O)/selftests/bench/engines
USER_ENGINE_BENCH := $(O)/selftests/bench/user_engine

$(call objects,selftests/kmod): PART_FLAGS := $(HARNESS_FLAGS) -Wno-missing-prototypes
$(KMOD_BENCHES) $(USER_ENGINE_BENCH): $(O)/obj/selftests/bench/meter.o
$(GUEST_SOURCES:%.c=$(O)/%) $(KMOD_BENCHES) $(USER_ENGINE_BENCH): $(O)/%: $(O)/obj/%.o $(RIG)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(SANITIZERS) -o $@ $^ $(LIBS) $(NETLINK_LIBS) -pthread

.PHONY: guest-tools guest-programs test-kmod bench-kmod
guest-tools: deps
	@scripts/install-packages guest

guest-module/%: guest-tools
	@scripts/install-kernel $* $(call kernel-of,$*)
	@$(MAKE) $(SUBMAKE_FLAGS) -s kmod-objects KDIR=$(call kernel-of,$*)/build \
		KBUILD_ARGS="W=1 STRICT=1"

# A guest takes minutes over each test that runs PyTorch or NCCL, so two kernels share those.
left-to-other = $(if $(word 2,$(KERNELS)),$(if $(filter $(1),$(firstword $(KERNELS))),\
	%/job_test.py,%/job_fault_test.py %/nccl_test.py))
# "make test" has time for only one of them.
LEFT_TO_TEST_KMOD := %/job_fault_test.py %/nccl_test.py

guest-test/%:
	@echo "# Linux $*"
	@python=$$($(FIND_TORCH)) && $(call in-guest,$*) \
		scripts/run-selftests $(KSELFTEST) $(O) "$$python" \
		$(filter-out $(if $(TESTS),,$(call left-to-other,$*) $(LEFT_TO_TEST_KMOD)),$(GUEST_TESTS))

GUEST_RUNS = $(if $(GUEST_TESTS),$(addprefix guest-test/,$(KERNELS)))

test-kmod: guest-programs
	@$(if $(GUEST_RUNS),$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync=target LEFT_TO_TEST_KMOD= \
		$(GUEST_RUNS))

ifeq ($(KERNELS),)
guest-programs bench-kmod:
	@$(NO_KERNELS)
else
guest-programs: kselftest nvcc $(addprefix guest-module/,$(KERNELS))
	@$(MAKE) $(SUBMAKE_FLAGS) all $(GUEST_PROGRAMS) $(if $(filter %/nccl_test.py,$(GUEST_TESTS)),rig)
	@python=$$($(FIND_TORCH)) && "$$python" -c 'import torch._dynamo'

bench-kmod: guest-module/$(BENCH_KERNEL)
	@$(MAKE) $(SUBMAKE_FLAGS) all rig $(KMOD_BENCHES) $(NCCL_LOOPS)
	@python=$$($(FIND_TORCH)) && "$$python" -c 'import torch._dynamo' && \
		$(call in-guest,$(BENCH_KERNEL),-v -t 3600) env TRAINEMU_BUILD=$(abspath $(O)) \
		"$$python" -u selftests/bench/kmod.py $(ARGS)
endif
