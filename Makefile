# SPDX-License-Identifier: MIT
VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' conf/dkms.conf)

# O names the build folder. SANITIZE=1 builds with ASan and UBSan, and SANITIZE=thread with TSan.
O ?= build
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wformat=2
NETLINK_FLAGS := -isystem /usr/include/libnl3
BASE_FLAGS := -std=gnu11 -I. $(NETLINK_FLAGS) -D_GNU_SOURCE -DTRAINEMU_VERSION='"$(VERSION)"'
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
SANITIZERS := $(if $(filter thread,$(SANITIZE)),-fsanitize=thread,$(SANITIZERS))
LIBS := -liniparser -ljson-c -lm -ldl
NETLINK_LIBS := -lnl-3 -lnl-genl-3 -lnl-route-3
DWARF_LIBS := -ldw -lelf

objects = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(1)/*.c $(1)/*/*.c))
LIBEMU := $(O)/lib/libemu.a
# Its number rises only when a program that was built with libemu/trainemu.h would break.
SHARED_LIBEMU := $(O)/lib/libemu.so.0
SHIM := $(O)/lib/trainemu/shim.so
PROGRAMS := $(O)/bin/trainemu $(O)/bin/trainemud
PRESETS := $(patsubst conf/%,$(O)/share/trainemu/%,$(wildcard conf/*/*.ini))

.DELETE_ON_ERROR:
.PHONY: all clean
all: $(PROGRAMS) $(SHIM) $(SHARED_LIBEMU) $(PRESETS)

$(O)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) $(PART_FLAGS) -MMD -MP -c -o $@ $<

$(call objects,libemu): PART_FLAGS := -fPIC -fvisibility=hidden
$(LIBEMU): $(call objects,libemu)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

# Of the archive it takes only what the public functions reach.
$(SHARED_LIBEMU): $(call objects,libemu/api) $(LIBEMU)
	$(CC) $(LDFLAGS) $(SANITIZERS) -shared -Wl,-z,defs,--as-needed,-soname,$(@F) -o $@ $^ $(LIBS)
	ln -sf $(@F) $(basename $@)

include cli/trace/targets.mk

$(O)/bin/trainemu: $(filter-out $(TRACE_LEFT_OUT),$(call objects,cli)) $(TRACE_BORROWED) $(LIBEMU)
$(O)/bin/trainemu: LIBS += -pthread
$(O)/bin/trainemud: $(call objects,daemon) $(LIBEMU)
$(O)/bin/trainemud: LIBS += $(NETLINK_LIBS) $(DWARF_LIBS)
$(PROGRAMS):
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(SANITIZERS) -o $@ $^ $(LIBS)

# The shim lives in other people's processes, where ASan's run-time cannot follow, and Gloo's
# exceptions unwind through it.
$(SHIM) $(call objects,shim): SANITIZERS := $(filter-out %=address,$(SANITIZERS))
$(call objects,shim): PART_FLAGS := -fPIC -fexceptions -fvisibility=hidden -ftree-vectorize \
	-fvect-cost-model=dynamic
$(SHIM): $(call objects,shim)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(SANITIZERS) -shared -Wl,-z,defs -o $@ $^ -ldl -pthread

$(O)/share/trainemu/%: conf/%
	install -D -m 644 $< $@

clean:
	rm -rf $(O)/obj $(O)/bin $(O)/lib $(O)/share $(O)/sanitize $(O)/threads $(O)/selftests \
		$(O)/kmod $(O)/sparse $(O)/trainemu.ko $(O)/deb

include kmod/targets.mk
include shim/cuda/targets.mk
include man/targets.mk
include install/targets.mk
-include selftests/targets.mk
-include $(wildcard $(O)/obj/*/*.d $(O)/obj/*/*/*.d)
