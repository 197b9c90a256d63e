// SPDX-License-Identifier: MIT
/* Which copy of the library this is, and where it lies. */
#include "libemu/api/api.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char version[] = TRAINEMU_VERSION;
/* Empty if it is not known. */
static char library[PATH_MAX];

const char *trainemu_version(void)
{
	return version;
}

/* At once, since the loader's path may be relative, and the program may change its folder. */
__attribute__((constructor)) static void find_library(void)
{
	Dl_info self;

	if (!dladdr(version, &self) || !realpath(self.dli_fname, library))
		library[0] = '\0';
}

static char *fabrics_above(int levels)
{
	const char *end = library + strlen(library);
	char *path;

	while (levels--)
		end = memrchr(library, '/', end - library) ?: library;
	if (asprintf(&path, "%.*s/share/trainemu/fabrics", (int)(end - library), library) < 0)
		return NULL;
	return path;
}

/* The library is in PREFIX/lib, or in a folder of its architecture below that. */
char *emu_api_fabrics(void)
{
	for (int levels = 2; levels <= 3; levels++) {
		char *path = fabrics_above(levels);

		if (!path || !access(path, F_OK))
			return path;
		free(path);
	}
	return fabrics_above(2);
}
