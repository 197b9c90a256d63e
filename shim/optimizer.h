/* SPDX-License-Identifier: MIT */
/* Announces the updates of PyTorch's optimisers. */
#ifndef SHIM_OPTIMIZER_H
#define SHIM_OPTIMIZER_H

#include <stdbool.h>

/* Returns whether it has succeeded. */
bool optimizers_hook(void);

#endif
