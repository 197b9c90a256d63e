// SPDX-License-Identifier: MIT
#include "shim/optimizer.h"

#include "shim/client.h"
#include "shim/cuda/bracket.h"
#include "shim/memory.h"
#include "shim/python.h"

/*
 * An optimiser that exists has patched its class's step(), and a new one adds a parameter group. A
 * subclass's step() may call its parent's, so an update is a post-hook that follows a pre-hook.
 */
#define HOOKS                                                                                    \
	"import ctypes, functools, torch\n"                                                      \
	"from torch.optim import Optimizer\n"                                                    \
	"from torch.optim.optimizer import register_optimizer_step_post_hook\n"                  \
	"from torch.optim.optimizer import register_optimizer_step_pre_hook\n"                   \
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

bool optimizers_hook(void)
{
	return python_run(APART(HOOKS), optimizer_exists, optimizer_updated);
}
