# SPDX-License-Identifier: MIT
# The stand-in GPU, and the programs that the tests run on it.
NVIDIA := $(TOOLS)/nvidia
INSTALL_NVIDIA = scripts/install-nvidia '$(PYTHON)' $(NVIDIA)
NVIDIA_FLAGS := -isystem $(NVIDIA)/nccl-oldest/include -isystem $(NVIDIA)/cuda/include

GPU := $(O)/selftests/rig
GPU_PROGRAM_OBJECTS := $(call objects,selftests/rig/programs)
GPU_OBJECTS := $(filter-out $(GPU_PROGRAM_OBJECTS),$(call objects,selftests/rig)) \
	$(O)/obj/selftests/rig/dwarf.o
GPU_PROGRAMS := $(addprefix $(GPU)/,collectives cuda_rules kernel_events.so)

.PHONY: cuda-files nccl-headers nccl-files rig-library rig test-nccl
cuda-files:
	@$(INSTALL_NVIDIA) cuda

nccl-headers: cuda-files
	@$(INSTALL_NVIDIA) nccl-oldest

nccl-files: nccl-headers
	@$(INSTALL_NVIDIA) nccl-newest nccl-layout

# All of this runs in processes with the shim, where ASan cannot.
$(GPU_OBJECTS) $(GPU_PROGRAM_OBJECTS): SANITIZERS :=
$(GPU_OBJECTS): PART_FLAGS := $(NVIDIA_FLAGS) -fPIC -fno-semantic-interposition \
	-fvect-cost-model=dynamic -Wno-unused-parameter
$(GPU_OBJECTS): | cuda-files
$(GPU_PROGRAM_OBJECTS): PART_FLAGS := $(NVIDIA_FLAGS) -fPIC -Wno-unused-parameter
$(GPU_PROGRAM_OBJECTS): | nccl-headers

$(O)/obj/selftests/rig/dwarf.o: daemon/nccl/dwarf.c Makefile
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(PART_FLAGS) -MMD -MP -c -o $@ $<

# One file is the runtime, the driver and NVML. It is replaced at once, since it may be in use.
$(GPU)/lib/librig.so: $(GPU_OBJECTS) selftests/rig/exports.map
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -Wl,-z,defs,-Bsymbolic,--version-script=$(filter %.map,$^) \
		-o $@.new $(filter %.o,$^) -ldw -lelf -ldl -pthread
	@mv $@.new $@

$(GPU)/lib/libcuda.so.1 $(GPU)/lib/libnvidia-ml.so.1: | $(GPU)/lib/librig.so
	ln -sf librig.so $@

# Programs link to the real runtime, whose calls the rig then redirects.
$(GPU)/lib/libcudart.so.13: | $(GPU)/lib/libcuda.so.1 $(GPU)/lib/libnvidia-ml.so.1
	ln -sf $(abspath $(NVIDIA))/cuda/lib/$(@F) $@

program-objects = $(patsubst %,$(O)/obj/selftests/rig/programs/%.o,$(1))
LINK_GPU_PROGRAM = $(CC) $(LDFLAGS) -o $@ $^ $(NVIDIA)/cuda/lib/libcudart.so.13

$(GPU)/collectives: $(call program-objects,collectives cases values) | rig-library
	$(LINK_GPU_PROGRAM) $(NVIDIA)/nccl-oldest/lib/libnccl.so.2 -ldl

$(GPU)/cuda_rules: $(call program-objects,cuda_rules) | rig-library
	$(LINK_GPU_PROGRAM) -rdynamic -L$(GPU)/lib -l:libcuda.so.1 -pthread

$(GPU)/kernel_events.so: $(call program-objects,kernel_events) | rig-library
	$(CC) $(LDFLAGS) -shared -o $@ $^

rig-library: $(GPU)/lib/libcudart.so.13
rig: nccl-files rig-library $(GPU_PROGRAMS)

test-nccl:
	@$(MAKE) $(SUBMAKE_FLAGS) test-host UNIT_TESTS= E2E_TESTS=

GPU_TIDY_CHECKS := $(addprefix tidy/,$(wildcard selftests/rig/*.c selftests/rig/*/*.c))
$(GPU_TIDY_CHECKS): TIDY_FLAGS := $(NVIDIA_FLAGS)
$(GPU_TIDY_CHECKS): nccl-headers

-include $(wildcard $(O)/obj/selftests/rig/*/*.d)
