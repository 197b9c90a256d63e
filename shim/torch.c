// SPDX-License-Identifier: MIT
#include "shim/torch.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shim/client.h"
#include "shim/interpose.h"
#include "shim/python.h"

#define OLDEST "2.8"
#define CURE "trainemu works with " OLDEST " to 2.16: pip install 'torch>=" OLDEST ",<2.17'"

bool torch_present(void)
{
	return torch_symbol("aoti_torch_get_dtype");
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
	python_hook_torch();
	snprintf(process.text, sizeof(process.text), "%s", python_torch_version());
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
			    python_torch_version(), what);
}
