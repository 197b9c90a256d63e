/* SPDX-License-Identifier: MIT */
/* The input of PyTorch's gather, which its root never shows to NCCL. */
#ifndef SHIM_NCCL_GATHER_H
#define SHIM_NCCL_GATHER_H

#include <stdbool.h>
#include <stddef.h>

/* Returns whether it has succeeded. */
bool gather_hook(void);

/* The address on the GPU of the tensor that this thread is gathering, if it has this size. */
const void *gather_input(size_t size);

#endif
