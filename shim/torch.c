// SPDX-License-Identifier: MIT
#include "shim/torch.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shim/client.h"
#include "shim/interpose.h"
#include "shim/nccl/gather.h"
#include "shim/objects.h"
#include "shim/optimizer.h"
#include "shim/python.h"
#include "shim/wait.h"

#define OLDEST "2.8"
#define CURE "trainemu works with " OLDEST " to 2.16: pip install 'torch>=" OLDEST ",<2.17'"

#define TELL_VERSION             \
	"import ctypes, torch\n" \
	"ctypes.PYFUNCTYPE(None, ctypes.c_char_p)(%p)(str(torch.__version__).encode())\n"

/*
 * Gloo's worker lets go of an operation after it has woken the job, and needs the interpreter's
 * lock for that. Once Python is finalising, asking for the lock aborts the process. Destroying the
 * group joins the workers only if nothing else, such as a model, refers to it. CFUNCTYPE unlocks.
 */
#define EXIT_HOOK "import atexit, ctypes\natexit.register(ctypes.CFUNCTYPE(None)(%p))\n"

/* Empty in a program without Python. */
static char version[64];

bool torch_present(void)
{
	return torch_symbol("aoti_torch_get_dtype");
}

static void version_found(const char *found)
{
	snprintf(version, sizeof(version), "%s", found);
}

void torch_verify_hook(bool worked, const char *what)
{
	if (!worked)
		unsupported("PyTorch %s is not supported: %s cannot be hooked", version, what);
}

static void hook_once(void)
{
	static atomic_flag hooked = ATOMIC_FLAG_INIT;

	if (!python_runs() || atomic_flag_test_and_set(&hooked))
		return;
	torch_verify_hook(python_run(APART(TELL_VERSION), version_found), "its version");
	torch_verify_hook(optimizers_hook(), "its optimisers");
	torch_verify_hook(gather_hook(), "its gather");
	torch_verify_hook(objects_hook(), "its objects");
	if (!python_run(APART(EXIT_HOOK), wait_for_workers))
		unsupported("this Python is not supported: its exit cannot be hooked");
}

void torch_join(void)
{
	struct announcement process = { .type = ANNOUNCE_PROCESS };
	static _Atomic pid_t joined;
	const char *missing;

	if (joined == getpid())
		return;
	joined = getpid();
	/* Optimisers are announced only by a process that is connected. */
	announce(&(struct announcement){ .type = ANNOUNCE_USAGE });
	hook_once();
	snprintf(process.text, sizeof(process.text), "%s", version);
	announce(&process);

	if (process.text[0] && strverscmp(process.text, OLDEST) < 0)
		unsupported("PyTorch %s is not supported. " CURE, process.text);
	missing = original_missing();
	if (missing)
		unsupported("PyTorch %s is not supported: it lacks %s. " CURE, process.text,
			    missing);
}

void torch_verify(bool holds, const char *what)
{
	if (!holds)
		unsupported("PyTorch %s is not supported: the layout of %s is unknown. " CURE,
			    version, what);
}
