// SPDX-License-Identifier: MIT
#include "shim/python.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/client.h"
#include "shim/cuda/bracket.h"
#include "shim/interpreter.h"
#include "shim/memory.h"
#include "shim/objects.h"
#include "shim/wait.h"

/*
 * An optimiser that exists has patched its class's step(), and a new one adds a parameter group. A
 * subclass's step() may call its parent's, so an update is a post-hook that follows a pre-hook.
 */
#define HOOKS                                                                                    \
	"import ctypes, functools, torch\n"                                                      \
	"from torch.optim import Optimizer\n"                                                    \
	"from torch.optim.optimizer import register_optimizer_step_post_hook\n"                  \
	"from torch.optim.optimizer import register_optimizer_step_pre_hook\n"                   \
	"ctypes.PYFUNCTYPE(None, ctypes.c_char_p)(%p)(str(torch.__version__).encode())\n"        \
	"exists = ctypes.PYFUNCTYPE(None)(%p)\n"                                                 \
	"updated = ctypes.PYFUNCTYPE(None, ctypes.c_uint, ctypes.c_bool, ctypes.c_void_p)(%p)\n" \
	"def used(kind):\n"                                                                      \
	"    return hasattr(kind.step, 'hooked') or any(map(used, kind.__subclasses__()))\n"     \
	"if used(Optimizer):\n"                                                                  \
	"    exists()\n"                                                                         \
	"add = Optimizer.add_param_group\n"                                                      \
	"Optimizer.add_param_group = functools.wraps(add)(\n"                                    \
	"    lambda *args, **kwargs: exists() or add(*args, **kwargs))\n"                        \
	"numbers, stepping = {}, set()\n"                                                        \
	"def after(optimizer, *_):\n"                                                            \
	"    if id(optimizer) in stepping:\n"                                                    \
	"        stepping.remove(id(optimizer))\n"                                               \
	"        gpu = torch.cuda.is_initialized() and torch.version.cuda is not None\n"         \
	"        stream = torch.cuda.current_stream().cuda_stream if gpu else None\n"            \
	"        updated(numbers.setdefault(id(optimizer), len(numbers)), gpu, stream)\n"        \
	"register_optimizer_step_pre_hook(lambda optimizer, *_: stepping.add(id(optimizer)))\n"  \
	"register_optimizer_step_post_hook(after)\n"

/* The nearest of PyTorch's functions on the stack that makes a group, or has one as an argument. */
#define FIND_GROUP                                                                                 \
	"import ctypes, sys, traceback\n"                                                          \
	"c10d = sys.modules.get('torch.distributed.distributed_c10d')\n"                           \
	"def members():\n"                                                                         \
	"    for frame, _ in traceback.walk_stack(sys._getframe()):\n"                             \
	"        in_torch = str(frame.f_globals.get('__name__')).startswith('torch.')\n"           \
	"        names = frame.f_locals if in_torch else {}\n"                                     \
	"        if 'global_ranks_in_group' in names:\n"                                           \
	"            return names['global_ranks_in_group'] or range(names.get('group_size', 0))\n" \
	"        if names.get('my_group') and 'parent_group_to_global_ranks' in names:\n"          \
	"            return map(names['parent_group_to_global_ranks'].get, names['my_group'])\n"   \
	"        for name in 'group', 'process_group', 'pg':\n"                                    \
	"            if isinstance(names.get(name), c10d.ProcessGroup):\n"                         \
	"                return c10d._world.pg_group_ranks.get(names[name], ())\n"                 \
	"    return ()\n"                                                                          \
	"if c10d:\n"                                                                               \
	"    ranks = list(members())\n"                                                            \
	"    known = c10d.is_initialized()\n"                                                      \
	"    ctypes.PYFUNCTYPE(None, *[ctypes.c_uint] * 3, ctypes.c_void_p)(%p)(\n"                \
	"        known and c10d.get_world_size(), known and c10d.get_rank(), len(ranks),\n"        \
	"        (ctypes.c_uint64 * len(ranks))(*ranks))\n"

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

/*
 * Gloo's worker lets go of an operation after it has woken the job, and needs the interpreter's
 * lock for that. Once Python is finalising, asking for the lock aborts the process. Destroying the
 * group joins the workers only if nothing else, such as a model, refers to it. CFUNCTYPE unlocks.
 */
#define EXIT_HOOK "import atexit, ctypes\natexit.register(ctypes.CFUNCTYPE(None)(%p))\n"

static char torch_version[64];

static _Thread_local struct {
	const void *input;
	size_t size;
} gather;

static _Thread_local struct question {
	struct place *place;
	uint64_t **members;
} question;

bool python_present(void)
{
	return dlsym(RTLD_DEFAULT, "Py_IsInitialized");
}

const char *python_torch_version(void)
{
	return torch_version;
}

static void version_found(const char *version)
{
	snprintf(torch_version, sizeof(torch_version), "%s", version);
}

static void optimizer_exists(void)
{
	if (connected())
		announce(&(struct announcement){ .type = ANNOUNCE_OPTIMIZER });
}

static void announce_update(void *number)
{
	struct announcement update = {
		.type = ANNOUNCE_UPDATE, .id = (uintptr_t)number, .time = now_ns(), .cpu = cpu_ns()
	};

	memory_report(update.time);
	announce(&update);
}

/*
 * A GPU makes the update when its stream comes to it, which can be many steps after it was queued.
 * A graph that is being captured takes the callback in, and makes it on each replay.
 */
static void optimizer_updated(unsigned int number, bool on_gpu, CUstream stream)
{
	void *argument = (void *)(uintptr_t)number;

	if (!connected() || number >= ANNOUNCE_OPTIMIZERS_MAX)
		return;
	if (on_gpu)
		bracket_set_stream(stream);
	if (!on_gpu || CUDA(cuLaunchHostFunc, stream, announce_update, argument))
		announce_update(argument);
}

static void gathering(const void *input, size_t size)
{
	gather.input = input;
	gather.size = size;
}

const void *python_gather_input(size_t size)
{
	return size == gather.size ? gather.input : NULL;
}

void python_hook_torch(void)
{
	static atomic_flag hooked = ATOMIC_FLAG_INIT;
	char source[sizeof(HOOKS) + 100];

	if (!python_runs() || atomic_flag_test_and_set(&hooked))
		return;
	snprintf(source, sizeof(source), APART(HOOKS), version_found, optimizer_exists,
		 optimizer_updated);
	if (!python_run(source))
		unsupported("PyTorch %s is not supported: its optimisers cannot be hooked",
			    torch_version);
	snprintf(source, sizeof(source), APART(GATHER_HOOK), gathering);
	if (!python_run(source))
		unsupported("PyTorch %s is not supported: its gather cannot be hooked",
			    torch_version);
	snprintf(source, sizeof(source), APART(EXIT_HOOK), wait_for_workers);
	if (!python_run(source))
		unsupported("this Python is not supported: its exit cannot be hooked");
	if (!objects_hook())
		unsupported("PyTorch %s is not supported: its objects cannot be hooked",
			    torch_version);
}

static void group_found(unsigned int world, unsigned int rank, unsigned int count,
			const uint64_t *members)
{
	question.place->world = world;
	question.place->world_rank = rank;
	if (!question.members || !count)
		return;
	question.place->ranks = count;
	*question.members = calloc(count, sizeof(*members));
	if (*question.members)
		memcpy(*question.members, members, count * sizeof(*members));
}

void python_find_group(struct place *place, uint64_t **members)
{
	char source[sizeof(FIND_GROUP) + 100];

	if (!python_runs())
		return;
	question = (struct question){ place, members };
	snprintf(source, sizeof(source), APART(FIND_GROUP), group_found);
	if (!python_run(source))
		unsupported("PyTorch %s is not supported: its groups cannot be found",
			    torch_version);
	question = (struct question){};
}
