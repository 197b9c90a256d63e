# SPDX-License-Identifier: MIT
# The check on a real GPU. That machine may have no network, so nothing here installs anything.
BUNDLE := $(O)/gpu-check

.PHONY: gpu-programs gpu-check gpu-check-bundle
gpu-programs:
	@$(if $(NVCC),,echo 'There is no nvcc. Set NVCC, or run "make gpu-check-bundle" on a \
		machine that has one.' >&2; exit 2)
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all

# PYTHON's own PyTorch, or else the one that the tests have installed.
gpu-check: gpu-programs
	@python='$(PYTHON)'; \
		if [ -x $(TOOLS)/venv/bin/python ] && ! "$$python" -c 'import torch' 2>/dev/null; then \
			python=$(TOOLS)/venv/bin/python; \
		fi; \
		TRAINEMU_BUILD=$(O) "$$python" selftests/gpu/check.py $(ARGS)

# A folder to carry to a machine that cannot build. It needs a glibc as new as this one.
gpu-check-bundle: gpu-programs
	@rm -rf $(BUNDLE)
	@install -D -s -t $(BUNDLE)/bin $(PROGRAMS)
	@install -D -s -t $(BUNDLE)/lib/trainemu $(SHIM)
	@install -D -t $(BUNDLE)/lib/carried $$(ldd $(PROGRAMS) | \
		awk '$$2 == "=>" && $$1 !~ /^lib(c|m|dl|pthread|rt)\.so/ { print $$3 }' | sort -u)
	@install -D -m 644 -t $(BUNDLE)/jobs selftests/gpu/jobs/*.py
	@cp -r $(O)/share selftests/gpu/*.py $(BUNDLE)
	@echo 'Copy $(BUNDLE) to the machine with the GPU, and run: python3 gpu-check/check.py'
