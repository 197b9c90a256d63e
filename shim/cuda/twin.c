// SPDX-License-Identifier: MIT
/* The kernel on the CPU, as a grid of one thread. */
#include "shim/cuda/pass.h"

__attribute__((visibility("default"))) void trainemu_fill_on_cpu(void *argument)
{
	fill_share(*(struct fill *)argument, 0, 1);
}
