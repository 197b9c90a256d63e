# SPDX-License-Identifier: GPL-2.0 OR MIT
# Kbuild leaves its objects beside the sources, so "make kmod" runs it in a copy of them.
trainemu-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)

obj-m := trainemu.o
trainemu-y := $(patsubst $(src)/%.c,%.o,$(wildcard $(src)/kmod/*.c))

# A newer kernel's warnings must not stop DKMS, so only the project's own builds ask for errors.
ccflags-y := -I$(src) -I$(obj) -DTRAINEMU_VERSION='"$(trainemu-version)"' $(if $(STRICT),-Werror)
CFLAGS_kmod/stepper.o := $(call cc-option,--param=max-inline-insns-auto=120)

# Stable kernels take changes from later ones, so each feature is found by compiling a use of it.
probes := $(shell sed -n 's/^.ifdef PROBE_//p' $(src)/kmod/compat/probes.c)
probe-flags = $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	$(KBUILD_CFLAGS_MODULE) -DKBUILD_MODNAME='"probe"' -fsyntax-only

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CC) $(probe-flags) $< && for probe in $(probes); do \
	if $(CC) $(probe-flags) -DPROBE_$$probe $< 2>/dev/null; then echo "$(pound)define HAVE_$$probe"; fi; \
	done > $@

$(obj)/kernel-features.h: $(src)/kmod/compat/probes.c
	$(call cmd,probe)

$(addprefix $(obj)/,$(trainemu-y)): $(obj)/kernel-features.h
clean-files := kernel-features.h
