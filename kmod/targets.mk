# SPDX-License-Identifier: MIT
# The kernel module. KDIR names the kernel's headers, and KBUILD_ARGS is passed to its make.
KDIR ?= /lib/modules/$(shell uname -r)/build
# The shell expands DESTDIR, so that none of its characters needs quoting.
DKMS_SOURCE = $$DESTDIR/usr/src/trainemu-$(VERSION)

KMOD_SOURCES := Kbuild $(wildcard kmod/*.[ch] kmod/*/*.[ch] libemu/core/*.[ch])
# A folder for each kernel, so that objects for one are never linked for another.
KMOD_DIR = $(abspath $(O))/kmod/$(notdir $(realpath $(KDIR)))

# Usage: $(call copy-kmod,DIR)
# Not the owner, who could then change what root compiles.
copy-kmod = mkdir -p "$(1)" && cp --preserve=timestamps --parents $(KMOD_SOURCES) "$(1)" && \
	cp --preserve=timestamps conf/dkms.conf "$(1)"

.PHONY: kmod kmod-objects kmod-left-out dkms-install dkms-uninstall

# Only to the user, and not each time that a test or a package builds.
all: | $(if $(filter 0,$(MAKELEVEL)),kmod-left-out)
kmod-left-out:
	@if [ ! -f '$(KDIR)/Makefile' ]; then \
		echo 'The kernel module is left out, since there are no kernel headers in $(KDIR).'; \
	elif [ ! -f $(O)/trainemu.ko ] && $(if $(filter kmod dkms-install,$(MAKECMDGOALS)),false,true); then \
		echo 'The kernel module is left out; "make kmod" builds it.'; \
	fi

kmod: kmod-objects
	cp $(KMOD_DIR)/trainemu.ko $(O)/trainemu.ko

# Our O is not Kbuild's.
kmod-objects: MAKEOVERRIDES :=
# Without the kernel's own vmlinux there is no BTF to be had, so pahole is not needed either.
kmod-objects:
	@test -f '$(KDIR)/Makefile' || { echo "there are no kernel headers in $(KDIR);" \
		"install linux-headers-$$(uname -r), or name others with KDIR=..." >&2; exit 1; }
	@$(call copy-kmod,$(KMOD_DIR))
	@$(MAKE) --no-print-directory -C '$(KDIR)' M=$(KMOD_DIR) \
		CONFIG_DEBUG_INFO_BTF_MODULES= $(KBUILD_ARGS) modules

dkms-install dkms-uninstall: export DESTDIR := $(DESTDIR)
dkms-install:
	$(call copy-kmod,$(DKMS_SOURCE))
	$(if $(DESTDIR),,dkms install trainemu/$(VERSION))

dkms-uninstall:
	$(if $(DESTDIR),,[ -z "$$(dkms status trainemu/$(VERSION))" ] || dkms remove trainemu/$(VERSION) --all)
	rm -rf "$(DKMS_SOURCE)"
