// SPDX-License-Identifier: MIT
#include "shim/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "shim/client.h"

static struct driver functions;

static void load(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_LAZY);

	if (!library)
		unsupported("the job uses NCCL, but CUDA's driver cannot be loaded: %s", dlerror());
#define RESOLVE(name, ...) functions.name = dlsym(library, #name);
	DRIVER_FUNCTIONS(RESOLVE)
}

const struct driver *driver(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return &functions;
}

const char *driver_error_name(int error)
{
	const char *name;

	return CUDA_QUIETLY(cuGetErrorName, error, &name) ? "an unknown error" : name;
}

void driver_complain(const char *function, int error)
{
	dprintf(STDERR_FILENO, "trainemu: %s() failed with %s (%d)\n", function,
		driver_error_name(error), error);
}
