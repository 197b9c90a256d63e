/* SPDX-License-Identifier: MIT */
/* What only the interpreter knows: PyTorch's version, its groups, and its optimisers' updates. */
#ifndef SHIM_PYTHON_H
#define SHIM_PYTHON_H

#include "shim/announce.h"

bool python_present(void);

/* Empty in a program without Python. */
const char *python_torch_version(void);

/* May be called with or without the interpreter's lock. Only the first call does anything. */
void python_hook_torch(void);

/*
 * Likewise. Sets the world in @place, if PyTorch has a default group. If this thread is in a call
 * about one of its groups, also sets that group's size, and *@members unless @members is NULL.
 */
void python_find_group(struct place *place, uint64_t **members);

/* The address on the GPU of the tensor that this thread is gathering, if it has this size. */
const void *python_gather_input(size_t size);

#endif
