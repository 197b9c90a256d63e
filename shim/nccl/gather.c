// SPDX-License-Identifier: MIT
#include "shim/nccl/gather.h"

#include "shim/python.h"

/* Other tensors, such as a compiler's, may have no memory. */
#define GATHER_HOOK                                                                         \
	"import ctypes, torch\n"                                                            \
	"from torch.distributed import ProcessGroup\n"                                      \
	"gathering = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)(%p)\n"       \
	"plain = ProcessGroup.gather\n"                                                     \
	"def gather(group, *args, **kwargs):\n"                                             \
	"    for given in args[1:2]:\n"                                                     \
	"        given = given[0] if type(given) is list and given else given\n"            \
	"        if type(given) in (torch.Tensor, torch.nn.Parameter) and given.is_cuda:\n" \
	"            gathering(given.data_ptr(), given.nbytes)\n"                           \
	"    try:\n"                                                                        \
	"        return plain(group, *args, **kwargs)\n"                                    \
	"    finally:\n"                                                                    \
	"        gathering(None, 0)\n"                                                      \
	"ProcessGroup.gather = gather\n"

static _Thread_local struct {
	const void *input;
	size_t size;
} gather;

static void gathering(const void *input, size_t size)
{
	gather.input = input;
	gather.size = size;
}

const void *gather_input(size_t size)
{
	return size == gather.size ? gather.input : NULL;
}

bool gather_hook(void)
{
	return python_run(APART(GATHER_HOOK), gathering);
}
