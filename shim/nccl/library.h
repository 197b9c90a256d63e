/* SPDX-License-Identifier: MIT */
/* The job's libnccl. */
#ifndef SHIM_NCCL_LIBRARY_H
#define SHIM_NCCL_LIBRARY_H

#include "shim/interpose.h"
#include "shim/nccl/announce.h"

/* Begins the definition of shim_@name, which takes the place of NCCL's @name. */
#define INTERPOSE_NCCL(name, ...)                                      \
	static struct original original_shim_##name = { #name, NULL }; \
	ncclResult_t shim_##name(__VA_ARGS__) EXPORTED_AS(#name);      \
	ncclResult_t shim_##name(__VA_ARGS__)

#define ORIGINAL_NCCL(name) ((__typeof__(shim_##name) *)nccl_address(&original_shim_##name))

/* Ends the process if there is none. */
void *nccl_address(struct original *original);

/* What the daemon has said of it, once nccl_join() has returned. */
extern struct nccl_welcome welcome;

/* Checks the library, and sets its variables. Only a process's first call does anything. */
void nccl_join(void);

/* A member of one of NCCL's private records. */
#define PEEK(type, record, field) (*(type *)((char *)(record) + welcome.layout.field.offset))

#endif
