# SPDX-License-Identifier: MIT
# The fuzz targets. "make test" replays and mutates their seeds with the objects that it has anyway,
# and "make fuzz" compiles everything again for libFuzzer.
#
#   TARGETS  those to fuzz; all by default
#   SECONDS  for each
SECONDS ?= 600
FUZZED := $(O)/fuzz
FUZZ_DRIVERS := selftests/fuzz/libfuzzer selftests/fuzz/replay_test
FUZZ_OBJECTS := $(filter-out $(FUZZ_DRIVERS:%=$(O)/obj/%.o),$(call objects,selftests/fuzz))
FUZZ_MOCKS := $(filter %_mock.o,$(FUZZ_OBJECTS))
FUZZ_DAEMON := $(O)/selftests/fuzz/daemon.a
FUZZ_CLI := $(O)/selftests/fuzz/cli.a
# Unlike gcc, clang objects to NULL + 0, which every loop over an empty array has.
FUZZ_SANITIZERS := -fsanitize=address,undefined -fno-sanitize=pointer-overflow -fno-sanitize-recover=all

# To optimise the targets would take longer than they run in a test.
$(call objects,selftests/fuzz): PART_FLAGS := $(HARNESS_FLAGS) $(if $(FUZZING),,-O0) \
	-Wno-missing-prototypes -Wno-unused-parameter
$(FUZZ_MOCKS): PART_FLAGS += $(if $(FUZZING),-fno-sanitize=fuzzer-no-link)

# The daemon as it is, but that it calls mock_NAME() for each NAME() that has one.
# The reader of INI files goes with it, for the sake of memory_mock.c.
$(FUZZ_DAEMON): $(call objects,daemon) $(O)/obj/libemu/config_ini.o $(FUZZ_MOCKS)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $(filter-out $(FUZZ_MOCKS),$^)
	objcopy --redefine-sym main=daemon_main --redefine-sym say=daemon_say \
		$$(nm $(FUZZ_MOCKS) | sed -n 's/.* [TB] mock_\(.*\)/--redefine-sym \1=mock_\1/p') $@

# The command, but that it complains in silence and that its reports time operations cheaply.
$(FUZZ_CLI): $(filter-out $(O)/obj/cli/main.o $(O)/obj/cli/trace%,$(call objects,cli))
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^
	objcopy --redefine-sym stderr=mock_stderr --redefine-sym emu_collective_time=time_cheaply $@

$(O)/selftests/fuzz/libfuzzer: LIBS += -lstdc++ \
	$(shell $(CC) -print-runtime-dir)/libclang_rt.fuzzer_no_main*$(shell uname -m).a
$(FUZZ_DRIVERS:%=$(O)/%): $(O)/%: $(O)/obj/%.o $(FUZZ_OBJECTS) $(FUZZ_DAEMON) \
	$(FUZZ_CLI) $(LIBEMU)
	$(CC) $(LDFLAGS) $(SANITIZERS) -o $@ $^ $(LIBS) $(DWARF_LIBS) $(NETLINK_LIBS)

.PHONY: fuzz fuzzer
fuzzer: deps
	@scripts/install-packages fuzz
	@$(MAKE) $(SUBMAKE_FLAGS) O=$(FUZZED) CC=clang FUZZING=1 WARNINGS= \
		SANITIZERS='$(FUZZ_SANITIZERS)' \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' $(FUZZED)/selftests/fuzz/libfuzzer

fuzz: fuzzer
	@selftests/fuzz/run $(FUZZED)/selftests/fuzz/libfuzzer $(FUZZED)/runs '$(SECONDS)' $(TARGETS)
