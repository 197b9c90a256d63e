# SPDX-License-Identifier: MIT
# Installing, and Debian's packages.
#
#   PREFIX   where it will run from
#   LIBDIR   libemu's folder: PREFIX/lib, or one below that
#   DESTDIR  is put before both, to stage a package
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

# All that a package is built from.
DEB_SOURCES := Kbuild LICENSE Makefile README.md cli conf daemon debian docs examples install kmod \
	libemu man scripts selftests shim

.PHONY: install uninstall deb deb-packages
# Through the environment, where no character of a path needs quoting.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export LIBDIR := $(LIBDIR)
install uninstall: export DESTDIR := $(DESTDIR)

install: all
	@scripts/install-tree install $(O) $(VERSION)

uninstall:
	@scripts/install-tree uninstall

# A second make finds the nvcc that the first has installed.
deb: deps nvcc
	@scripts/install-packages deb
	@$(MAKE) --no-print-directory deb-packages

deb-packages:
	@scripts/make-deb $(O)/deb $(VERSION) '$(NVCC)' $(DEB_SOURCES)
