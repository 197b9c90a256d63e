// SPDX-License-Identifier: MIT
#include "shim/python.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

#include "shim/client.h"
#include "shim/memory.h"

/*
 * An optimiser that exists has patched its class's step(), and a new one adds a parameter group. A
 * subclass's step() may call its parent's, so an update is a post-hook that follows a pre-hook.
 */
#define HOOKS                                                                                   \
	"import ctypes, functools, torch\n"                                                     \
	"from torch.optim import Optimizer\n"                                                   \
	"from torch.optim.optimizer import register_optimizer_step_post_hook\n"                 \
	"from torch.optim.optimizer import register_optimizer_step_pre_hook\n"                  \
	"ctypes.PYFUNCTYPE(None, ctypes.c_char_p)(%p)(str(torch.__version__).encode())\n"       \
	"exists = ctypes.PYFUNCTYPE(None)(%p)\n"                                                \
	"updated = ctypes.PYFUNCTYPE(None, ctypes.c_uint)(%p)\n"                                \
	"def used(kind):\n"                                                                     \
	"    return hasattr(kind.step, 'hooked') or any(map(used, kind.__subclasses__()))\n"    \
	"if used(Optimizer):\n"                                                                 \
	"    exists()\n"                                                                        \
	"add = Optimizer.add_param_group\n"                                                     \
	"Optimizer.add_param_group = functools.wraps(add)(\n"                                   \
	"    lambda *args, **kwargs: exists() or add(*args, **kwargs))\n"                       \
	"numbers, stepping = {}, set()\n"                                                       \
	"def after(optimizer, *_):\n"                                                           \
	"    if id(optimizer) in stepping:\n"                                                   \
	"        stepping.remove(id(optimizer))\n"                                              \
	"        updated(numbers.setdefault(id(optimizer), len(numbers)))\n"                    \
	"register_optimizer_step_pre_hook(lambda optimizer, *_: stepping.add(id(optimizer)))\n" \
	"register_optimizer_step_post_hook(after)\n"

static char torch_version[64];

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

static void optimizer_updated(unsigned int number)
{
	struct announcement update = { .type = ANNOUNCE_UPDATE, .id = number, .time = now_ns() };

	if (!connected() || number >= ANNOUNCE_OPTIMIZERS_MAX)
		return;
	update.cpu = cpu_ns();
	memory_report(update.time);
	announce(&update);
}

void python_hook_torch(void)
{
	int (*initialized)(void) = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
	int (*lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
	void (*unlock)(int) = dlsym(RTLD_DEFAULT, "PyGILState_Release");
	int (*run)(const char *, void *) = dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags");
	static atomic_flag hooked = ATOMIC_FLAG_INIT;
	char source[sizeof(HOOKS) + 100];
	int state, failed;

	if (!initialized || !lock || !unlock || !run || !initialized() ||
	    atomic_flag_test_and_set(&hooked))
		return;
	/* With globals of its own, it leaves no name in the job's. */
	snprintf(source, sizeof(source), "exec('''" HOOKS "''', {})", version_found,
		 optimizer_exists, optimizer_updated);
	state = lock();
	failed = run(source, NULL);
	unlock(state);
	if (failed)
		unsupported("PyTorch %s is not supported: its optimisers cannot be hooked",
			    torch_version);
}
