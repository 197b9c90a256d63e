# SPDX-License-Identifier: MIT
# The shim's CUDA kernel. NVCC names the compiler; without one, only Gloo's jobs can be run.
NVCC_VENV := build/venv-nvcc
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard $(addsuffix /bin/nvcc,$(CUDA_HOME) \
	/usr/local/cuda $(NVCC_VENV)/lib/*/site-packages/nvidia/cu13)))

PTX := $(O)/obj/shim/cuda/kernel.ptx
PTX_SOURCES := shim/cuda/kernel.cu $(addprefix shim/,cuda/pass.h cuda/arithmetic.h cuda/fill.h \
	values/number.h cuda/targets.mk)

$(O)/obj/shim/cuda/gpu.o: $(PTX) $(PTX_SOURCES)
$(O)/obj/shim/cuda/gpu.o: PART_FLAGS += -Wa,-I$(dir $(PTX))

ifneq ($(NVCC),)
# A driver refuses PTX that is labelled as newer than itself or its GPU, and nvcc labels it with its
# own release. The kernel uses nothing recent, so it gets the labels of CUDA 10 and Pascal, and the
# assembler confirms that they are true.
$(PTX): $(PTX_SOURCES)
	@mkdir -p $(@D)
	$(NVCC) -ptx -arch=compute_75 --fmad=false -Werror all-warnings -I. -o $@ $<
	sed -i -e 's/^\.version .*/.version 6.3/' -e 's/^\.target .*/.target sm_60/' $@
	$(NVCC) -cubin -arch=sm_75 -Xptxas -O0 -o $(@:.ptx=.cubin) $@
else
# Empty, and dated so that it is made again as soon as there is a compiler.
$(PTX): $(PTX_SOURCES)
	@echo 'There is no nvcc, so NCCL is left out. Set NVCC, or run "make nvcc" to get it from PyPI.'
	@mkdir -p $(@D) && : >$@ && touch -d @1 $@
endif

.PHONY: nvcc
nvcc:
ifeq ($(NVCC),)
	@scripts/install-packages nvcc
	@scripts/install-venv '$(or $(PYTHON),python3)' $(NVCC_VENV) scripts/requirements/nvcc.txt
endif
