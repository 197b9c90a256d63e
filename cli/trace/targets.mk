# SPDX-License-Identifier: MIT
# The tracer. CLANG compiles its BPF program; without that or libbpf, "trace" only says what it lacks.
CLANG ?= clang

TRACE_LACKS := $(shell \
	if ! $(CC) -dumpmachine | grep -q ^x86_64; then echo an x86-64 machine; \
	elif ! $(CLANG) -print-targets 2>/dev/null | grep -qw bpf; then echo clang; \
	elif ! $(CC) $(CPPFLAGS) -E -dM -include bpf/libbpf_version.h -x c /dev/null 2>/dev/null | \
		grep -q 'LIBBPF_MAJOR_VERSION [1-9]'; then echo libbpf-dev 1.0 or later; fi)

TRACE_OBJ := $(O)/obj/cli/trace
# The program reads the host's structures, so it takes the host's headers.
BPF_FLAGS = -target bpf -D__x86_64__ -idirafter /usr/include/$(shell $(CC) -print-multiarch)

ifeq ($(TRACE_LACKS),)
TRACE_LEFT_OUT := $(TRACE_OBJ)/absent.o $(TRACE_OBJ)/probes.bpf.o
TRACE_BORROWED := $(patsubst %,$(O)/obj/daemon/%.o,recorder $(addprefix nccl/,dwarf layout \
	layout_child layout_records layout_table))
$(O)/bin/trainemu: LIBS += -lbpf $(DWARF_LIBS)
else
TRACE_LEFT_OUT := $(filter-out %/absent.o %/proc.o,$(call objects,cli/trace))
$(O)/bin/trainemu: | trace-left-out
endif

.PHONY: trace-left-out
trace-left-out:
	@echo '"trainemu trace" is left out, since it needs $(TRACE_LACKS).'

$(TRACE_OBJ)/absent.o: PART_FLAGS := -DTRACE_LACKS='"$(TRACE_LACKS)"'
tidy/cli/trace/absent.c: TIDY_FLAGS := -DTRACE_LACKS='""'

$(TRACE_OBJ)/probes.bpf.o: cli/trace/probes.bpf.c Makefile
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -std=gnu11 -I. $(WARNINGS) $(CPPFLAGS) -O2 -g -MMD -MP -c -o $@ $<
tidy/cli/trace/probes.bpf.c: TIDY_FLAGS = $(BPF_FLAGS)

$(TRACE_OBJ)/probes.o: $(TRACE_OBJ)/probes.bpf.o
$(TRACE_OBJ)/probes.o: PART_FLAGS := -Wa,-I$(TRACE_OBJ)
