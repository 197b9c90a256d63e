/* SPDX-License-Identifier: MIT */
/* Checks that the shim can work with this PyTorch, and sets its hooks. */
#ifndef SHIM_TORCH_H
#define SHIM_TORCH_H

#include <stdbool.h>

bool torch_present(void);

/* Announces this process as one that uses Gloo, or stops the run. May be called repeatedly. */
void torch_join(void);

/* Stops the run unless @holds: a private structure, which @what names, is not as we know it. */
void torch_verify(bool holds, const char *what);
/* Likewise, for some Python of ours that looks into it. */
void torch_verify_hook(bool worked, const char *what);

#endif
