# SPDX-License-Identifier: MIT
# The man pages. What they say of options and keys is made from --help and from the manual.
MAN_PAGES := $(addprefix $(O)/share/man/,man1/trainemu.1 man5/trainemu.ini.5 man8/trainemud.8)

all: $(MAN_PAGES)

$(O)/share/man/man1/trainemu.1: $(O)/bin/trainemu man/trainemu.1.in
$(O)/share/man/man5/trainemu.ini.5: docs/configuration.md man/trainemu.ini.5.in
$(O)/share/man/man8/trainemud.8: $(O)/bin/trainemud man/trainemud.8.in
$(MAN_PAGES): scripts/make-man $(wildcard man/*.awk)
	@mkdir -p $(@D)
	scripts/make-man $(VERSION) $(filter %.in,$^) $(filter $(PROGRAMS) %.md,$^) >$@
