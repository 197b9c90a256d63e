/* SPDX-License-Identifier: MIT */
/*
 * libnccl carries its own copy of the CUDA runtime, which no preloading reaches. So the entry of
 * each public function in that copy is overwritten, in this process's memory, with a jump.
 */
#ifndef SELFTESTS_RIG_REDIRECT_H
#define SELFTESTS_RIG_REDIRECT_H

#include <stddef.h>

/* Redirects libnccl and libcudart, if they have been loaded since the last call. */
void redirect_libraries(void);

/* The rig's own function of this name, or NULL. */
void *stand_in(const char *name);
/* A function that ends the process and says that @name has no stand-in. */
void *trap(const char *name);

const char *nccl_path(void);
/* Sees local symbols too. */
void *nccl_symbol(const char *name, size_t *size);
/* NULL if it is not one of libnccl's. */
const char *nccl_function_name(const void *address);

#endif
