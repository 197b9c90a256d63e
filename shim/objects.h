/* SPDX-License-Identifier: MIT */
/* Python objects that only a peer would have, which PyTorch could only fail to unpickle. */
#ifndef SHIM_OBJECTS_H
#define SHIM_OBJECTS_H

#include <stdbool.h>

/* Returns whether it has succeeded. */
bool objects_hook(void);

#endif
