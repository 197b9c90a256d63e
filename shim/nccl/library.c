// SPDX-License-Identifier: MIT
#include "shim/nccl/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "shim/client.h"
#include "shim/cuda/gpu.h"
#include "shim/nccl/environment.h"
#include "shim/torch.h"

struct nccl_welcome welcome;

void *nccl_address(struct original *original)
{
	if (!original->address)
		original->address = library_symbol("libnccl.so.2", original->symbol);
	if (!original->address)
		unsupported("the job calls %s, which its libnccl.so.2 lacks", original->symbol);
	return original->address;
}

static void join(void)
{
	static struct original get_version = { .symbol = "ncclGetVersion" };
	ncclResult_t (*function)(int *version) = nccl_address(&get_version);
	struct announcement library = { .type = ANNOUNCE_NCCL };
	char path[PATH_MAX] = "";
	int version = 0;
	Dl_info info;

	if (torch_present())
		torch_join();
	function(&version);
	/* The daemon works in another folder. */
	if (!dladdr(function, &info) || !realpath(info.dli_fname, path) ||
	    snprintf(library.text, sizeof(library.text), "%.*s", ANNOUNCE_TEXT_MAX - 1, path) ==
		    ANNOUNCE_TEXT_MAX - 1)
		unsupported("cannot find the job's libnccl, or its path has over %d characters",
			    ANNOUNCE_TEXT_MAX - 2);
	library.id = version;
	announce_and_ask(&library, &welcome, sizeof(welcome));
	gpu_require_kernel();
	nccl_enforce_variables();
}

void nccl_join(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, join);
}
