/* SPDX-License-Identifier: MIT */
/* What only the interpreter knows: PyTorch's version, and when an optimiser makes an update. */
#ifndef SHIM_PYTHON_H
#define SHIM_PYTHON_H

#include <stdbool.h>

bool python_present(void);

/* Empty in a program without Python. */
const char *python_torch_version(void);

/* May be called with or without the interpreter's lock. Only the first call does anything. */
void python_hook_torch(void);

#endif
