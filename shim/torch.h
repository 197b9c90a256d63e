/* SPDX-License-Identifier: MIT */
/* Whether the shim can work with this PyTorch. */
#ifndef SHIM_TORCH_H
#define SHIM_TORCH_H

#include <stdbool.h>

bool torch_present(void);

/* Announces this process as one that uses Gloo, or stops the run. May be called repeatedly. */
void torch_join(void);

/* Stops the run unless @holds: a private structure, which @what names, is not as we know it. */
void torch_verify(bool holds, const char *what);

#endif
