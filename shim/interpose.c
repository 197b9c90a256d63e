// SPDX-License-Identifier: MIT
#include "shim/interpose.h"

#include "shim/client.h"

/* The linker marks the ends of the section that INTERPOSE() fills. */
extern struct original first_original[] __asm__("__start_originals");
extern struct original last_original[] __asm__("__stop_originals");

void *library_symbol(const char *library, const char *symbol)
{
	/* Python loads libraries with local scope, where RTLD_NEXT does not look. */
	return dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD) ?: RTLD_NEXT, symbol);
}

void *torch_symbol(const char *symbol)
{
	return library_symbol("libtorch_cpu.so", symbol);
}

void *original_address(struct original *original)
{
	if (!original->address)
		original->address = torch_symbol(original->symbol);
	if (!original->address)
		unsupported("the job calls %s, but not that of PyTorch's libtorch_cpu.so",
			    original->symbol);
	return original->address;
}

const char *original_missing(void)
{
	for (struct original *original = first_original; original < last_original; original++) {
		original->address = torch_symbol(original->symbol);
		if (!original->address)
			return original->symbol;
	}
	return NULL;
}
