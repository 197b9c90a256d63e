// SPDX-License-Identifier: MIT
#include "shim/nccl/library.h"

#include <dlfcn.h>

#include "shim/client.h"

void *nccl_address(struct original *original)
{
	void *library;

	if (original->address)
		return original->address;
	/* Python loads it with local scope, where RTLD_NEXT does not look. */
	library = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD);
	original->address = dlsym(library ?: RTLD_NEXT, original->symbol);
	if (!original->address)
		unsupported("the job calls %s, which its libnccl.so.2 lacks", original->symbol);
	return original->address;
}
