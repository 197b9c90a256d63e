# SPDX-License-Identifier: MIT
# The demo, tests, linters and benchmarks. Each installs what it lacks before it compiles, which
# is why each builds through a second make.
#
#   PYTHON  the interpreter to use; if it has no PyTorch, that goes into build/venv
#   TESTS   run only the test programs whose path contains one of these words
#   ARGS    a benchmark's arguments; try ARGS=--help
PYTHON ?= python3
JOBS ?= $(shell nproc)

# Downloads are shared by all build folders, and outlive "make clean".
TOOLS := build
KSELFTEST := $(TOOLS)/kselftest
LINTERS := $(TOOLS)/venv-lint
SANITIZED := $(O)/sanitize

# PyTorch is installed uncompiled, and would take seconds longer to import every time.
unexport PYTHONDONTWRITEBYTECODE

# A make that was given -j already shares its job slots.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
FIND_TORCH = scripts/install-torch '$(PYTHON)' $(TOOLS)/venv

.PHONY: deps kselftest linters demo
deps:
	@scripts/install-packages build

kselftest: deps
	@scripts/install-kselftest $(KSELFTEST)

linters: kselftest
	@scripts/install-packages lint
	@scripts/install-venv '$(PYTHON)' $(LINTERS) scripts/requirements/lint.txt

$(foreach part,libemu cli daemon shim selftests,$(call objects,$(part))): | $(O)/obj/headers-found
$(O)/obj/headers-found:
	@scripts/check-headers $(CC) $(NETLINK_FLAGS) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

demo: deps
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@python=$$($(FIND_TORCH)) && examples/demo.sh $(O) "$$python"

# Tests

selected = $(strip $(if $(TESTS),$(foreach test,$(1),$(if $(strip \
	$(foreach word,$(TESTS),$(findstring $(word),$(test)))),$(test))),$(1)))

UNIT_SOURCES := $(sort $(wildcard selftests/unit/*_test.c))
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(wildcard selftests/unit/*.c))
UNIT_TESTS := $(addprefix $(SANITIZED)/,$(call selected,$(UNIT_SOURCES:.c=) selftests/fuzz/replay_test))
E2E_TESTS := $(call selected,$(sort $(wildcard selftests/e2e/*_test.py)))
NCCL_TESTS := $(call selected,$(sort $(wildcard selftests/nccl/*_test.py)))
# These need no PyTorch.
QUICK_TESTS := $(filter $(patsubst %,selftests/e2e/%_test.py,cli help docs_facts completion check cluster isolation report fabric sweep predict profile search table terminal watch),$(E2E_TESTS))
HARNESS_FLAGS := -isystem $(KSELFTEST)

SANITIZED_FLAGS = $(SUBMAKE_FLAGS) O=$(SANITIZED) SANITIZE=1
RUN_TESTS = scripts/run-selftests $(KSELFTEST) $(SANITIZED)

# FIXTURE_TEARDOWN() defines a global function, and only older harnesses let it be made static.
$(call objects,selftests/unit): PART_FLAGS := $(HARNESS_FLAGS) -Wno-missing-prototypes
$(UNIT_SOURCES:%.c=$(O)/%): $(O)/%: $(O)/obj/%.o $(UNIT_SUPPORT:%.c=$(O)/obj/%.o) $(LIBEMU)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(SANITIZERS) -o $@ $^ $(LIBS)

.PHONY: host-programs test test-host test-unit test-quick test-frameworks test-torch-versions
test-unit: kselftest
	@$(if $(UNIT_TESTS),$(MAKE) $(SANITIZED_FLAGS) $(UNIT_TESTS))
	@$(RUN_TESTS) sh $(UNIT_TESTS)

test-quick: kselftest
	@command -v '$(PYTHON)' >/dev/null || scripts/install-packages python
	@$(MAKE) $(SANITIZED_FLAGS) all $(UNIT_TESTS)
	@$(RUN_TESTS) '$(PYTHON)' $(UNIT_TESTS) $(QUICK_TESTS)

host-programs: kselftest nvcc
	@$(if $(filter %/page_test.py,$(E2E_TESTS)),scripts/install-packages browser)
	@$(MAKE) $(SANITIZED_FLAGS) all $(UNIT_TESTS)
	@$(FIND_TORCH) >/dev/null
	@$(if $(NCCL_TESTS),$(MAKE) $(SANITIZED_FLAGS) rig)

HOST_TESTS_gloo = $(strip $(UNIT_TESTS) $(E2E_TESTS))
HOST_TESTS_nccl = $(NCCL_TESTS)
HOST_RUNS = $(foreach part,gloo nccl,$(if $(HOST_TESTS_$(part)),host-test/$(part)))

host-test/%:
	@python=$$($(FIND_TORCH)) && $(RUN_TESTS) "$$python" $(HOST_TESTS_$*)

# Usage: $(call side-by-side,RUNS). With none, the runner says that no test was selected.
side-by-side = $(SUBMAKE_FLAGS) --keep-going --output-sync=target $(or $(strip $(1)),host-test/none)

test-host: host-programs
	@$(MAKE) $(call side-by-side,$(HOST_RUNS))

include selftests/fuzz/targets.mk
include selftests/rig/targets.mk
include selftests/gpu/targets.mk
include selftests/guest/targets.mk
include selftests/install/targets.mk
include selftests/debug/targets.mk
include selftests/threads/targets.mk

# The longest start first, so that no processor is idle for long at the end.
LONGEST_RUNS = $(lastword $(GUEST_RUNS)) $(firstword $(HOST_RUNS))
test: host-programs $(if $(GUEST_TESTS),guest-programs) $(if $(INSTALL_RUNS),install-tools)
	@$(MAKE) $(call side-by-side,$(LONGEST_RUNS) \
		$(filter-out $(LONGEST_RUNS),$(GUEST_RUNS) $(HOST_RUNS) $(INSTALL_RUNS)))

test-frameworks: kselftest
	@$(MAKE) $(SANITIZED_FLAGS) all
	@scripts/install-venv '$(PYTHON)' $(TOOLS)/venv-frameworks scripts/requirements/frameworks.txt
	@$(RUN_TESTS) $(TOOLS)/venv-frameworks/bin/python selftests/frameworks/frameworks_test.py

# Not sanitized: ASan cannot run under a cap on memory, and holds on to what is freed.
.PHONY: test-limits test-soak
test-limits test-soak: test-%: kselftest nvcc
	@$(MAKE) $(SUBMAKE_FLAGS) all rig
	@python=$$($(FIND_TORCH)) && scripts/run-selftests $(KSELFTEST) $(O) "$$python" \
		$(call selected,$(sort $(wildcard selftests/$*/*_test.py)))

test-torch-versions: test-host
	@scripts/install-venv '$(PYTHON)' $(TOOLS)/venv-oldest scripts/requirements/torch-oldest.txt
	@$(RUN_TESTS) $(TOOLS)/venv-oldest/bin/python $(E2E_TESTS)
	@python=$$(scripts/install-conda-torch $(TOOLS)/conda) && \
		if [ "$$python" ]; then $(RUN_TESTS) "$$python" $(E2E_TESTS); fi

# Linters

sources = $(sort $(shell find $(wildcard libemu kmod cli daemon shim selftests examples) -name '$(1)'))
C_FILES = $(call sources,*.[ch]) $(call sources,*.cu)
SHELL_FILES = .ci/run install/completion.bash selftests/debug/watch selftests/fuzz/run selftests/guest/run selftests/guest/init selftests/rig/with-gpu $(call sources,*.sh) $(filter-out %/requirements,$(wildcard scripts/*))
TIDY_CHECKS := $(addprefix tidy/,$(filter-out kmod/%,$(call sources,*.c)))
LINT_CHECKS := lint-format lint-checkpatch lint-sparse lint-shell lint-ruff lint-mypy lint-tidy

# How far the analyser follows a function. Its own limit, 225000, takes eight times as long.
TIDY_NODES ?= 25000

LINT_KERNEL = $(firstword $(KERNELS))
# clang-format decides the layout, the uapi header has no BIT(), and two macros expand to definitions.
CHECKPATCH_IGNORED := PARENTHESIS_ALIGNMENT,OPEN_ENDED_LINE,BIT_MACRO,MACRO_ARG_REUSE,$\
	MACRO_WITH_FLOW_CONTROL

.PHONY: lint format $(LINT_CHECKS) $(TIDY_CHECKS)
lint: linters
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync=target $(LINT_CHECKS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(TIDY_CHECKS)
$(TIDY_CHECKS): tidy/%:
	@clang-tidy --quiet $* -- $(BASE_FLAGS) $(HARNESS_FLAGS) $(TIDY_FLAGS) $(CPPFLAGS) \
		-fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)

lint-checkpatch:
	@$(KSELFTEST)/checkpatch.pl --no-tree --quiet --terse --no-summary --strict --show-types \
		--ignore $(CHECKPATCH_IGNORED) --file $(filter kmod/%,$(C_FILES))

# In a folder of its own, since checking is part of compiling.
lint-sparse: guest-tools
ifeq ($(KERNELS),)
	@$(NO_KERNELS)
else
	@scripts/install-kernel $(LINT_KERNEL) $(call kernel-of,$(LINT_KERNEL))
	@$(MAKE) $(SUBMAKE_FLAGS) -s O=$(O)/sparse kmod-objects \
		KDIR=$(call kernel-of,$(LINT_KERNEL))/build KBUILD_ARGS="C=2 CF=-Wsparse-error STRICT=1"
endif

lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)

lint-ruff:
	@$(LINTERS)/bin/ruff check --quiet
	@$(LINTERS)/bin/ruff format --quiet --diff

lint-mypy:
	@python=$$($(FIND_TORCH)) && $(LINTERS)/bin/mypy --python-executable "$$python"

format: linters
	clang-format -i $(C_FILES)
	$(LINTERS)/bin/ruff check --quiet --select I --fix
	$(LINTERS)/bin/ruff format --quiet

# The layouts of NCCL's releases, for libraries that were stripped

LAYOUT_READER := $(patsubst %,$(O)/obj/daemon/nccl/%.o,dwarf layout_records)
LAYOUT_GENERATOR := $(O)/selftests/layouts/generate
LAYOUT_TESTS := $(O)/selftests/unit/dwarf_test $(O)/selftests/unit/nccl_layout_test

# The reader comes after libemu in a test's link, and needs it too.
$(LAYOUT_TESTS): LIBS := $(LIBEMU) $(LIBS) $(DWARF_LIBS)
$(LAYOUT_GENERATOR): LIBS += $(DWARF_LIBS)
$(LAYOUT_TESTS): $(LAYOUT_READER) $(patsubst %,$(O)/obj/daemon/nccl/%.o,layout layout_table)
# They read their own DWARF, whatever CFLAGS says.
$(LAYOUT_TESTS:$(O)/%=$(O)/obj/%.o): PART_FLAGS += -g
$(LAYOUT_GENERATOR): $(O)/obj/selftests/layouts/generate.o $(LAYOUT_READER) $(LIBEMU)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(SANITIZERS) -o $@ $^ $(LIBS)

.PHONY: nccl-layouts
nccl-layouts: deps
	@$(MAKE) $(SUBMAKE_FLAGS) $(LAYOUT_GENERATOR)
	@scripts/update-nccl-layouts '$(PYTHON)' $(LAYOUT_GENERATOR) $(TOOLS)/nccl-releases

# Benchmarks

DELAY_LINE := $(O)/selftests/bench/delay_line

$(DELAY_LINE): $(O)/obj/selftests/bench/delay_line.o
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(SANITIZERS) -o $@ $^

NCCL_LOOPS := $(O)/selftests/bench/nccl_loops
NCCL_LOOPS_SOURCES := $(wildcard selftests/bench/workloads/*.c)
NCCL_LOOPS_OBJECTS := $(NCCL_LOOPS_SOURCES:%.c=$(O)/obj/%.o)

$(NCCL_LOOPS_OBJECTS): PART_FLAGS := $(NVIDIA_FLAGS)
$(NCCL_LOOPS_SOURCES:%=tidy/%): TIDY_FLAGS := $(NVIDIA_FLAGS)
$(NCCL_LOOPS_OBJECTS) $(NCCL_LOOPS_SOURCES:%=tidy/%): | nccl-headers
$(NCCL_LOOPS): $(NCCL_LOOPS_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -rdynamic -o $@ $^ $(NVIDIA)/nccl-oldest/lib/libnccl.so.2 \
		$(NVIDIA)/cuda/lib/libcudart.so.13 -ldl

SHIM_PROBE := $(O)/selftests/bench/shim_probe.so

$(O)/obj/selftests/bench/shim_probe.o: PART_FLAGS := -fPIC
$(SHIM_PROBE): $(O)/obj/selftests/bench/shim_probe.o
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -o $@ $^ -ldl

.PHONY: bench bench-accuracy bench-cost bench-hybrids bench-predict bench-published bench-reports bench-trust
bench: bench-cost
bench-published: deps
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@TRAINEMU_BUILD=$(abspath $(O)) '$(PYTHON)' selftests/bench/published.py $(ARGS)

bench-predict: deps
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@TRAINEMU_BUILD=$(abspath $(O)) '$(PYTHON)' selftests/bench/predict.py $(if $(DATA),'$(DATA)') $(ARGS)

bench-reports: deps
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@python=$$($(FIND_TORCH)) && TRAINEMU_BUILD=$(abspath $(O)) "$$python" selftests/bench/reports.py $(ARGS)

bench-accuracy bench-cost bench-hybrids bench-trust: bench-%: deps
	@scripts/install-packages bench
	@$(MAKE) $(SUBMAKE_FLAGS) all rig $(DELAY_LINE) $(NCCL_LOOPS) $(SHIM_PROBE) $(USER_ENGINE_BENCH)
	@python=$$($(FIND_TORCH)) && \
		TRAINEMU_BUILD=$(abspath $(O)) "$$python" selftests/bench/$*.py $(ARGS)
