/* SPDX-License-Identifier: MIT */
/* NCCL's public types, as far as the shim needs them, so that it builds without nccl.h. */
#ifndef SHIM_NCCL_ABI_H
#define SHIM_NCCL_ABI_H

#include <stddef.h>

typedef struct ncclComm *ncclComm_t;
typedef struct CUstream_st *cudaStream_t;

typedef enum {
	ncclSuccess = 0,
	ncclUnhandledCudaError = 1,
	ncclInvalidArgument = 4,
	ncclInProgress = 7,
} ncclResult_t;

typedef struct {
	char internal[128];
} ncclUniqueId;

#endif
