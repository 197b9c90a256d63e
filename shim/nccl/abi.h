/* SPDX-License-Identifier: MIT */
/* NCCL's public types, as far as the shim needs them, so that it builds without nccl.h. */
#ifndef SHIM_NCCL_ABI_H
#define SHIM_NCCL_ABI_H

#include <stddef.h>

#define NCCL_SPLIT_NOCOLOR (-1)

typedef struct ncclComm *ncclComm_t;
typedef struct CUstream_st *cudaStream_t;

typedef enum {
	ncclSuccess = 0,
	ncclUnhandledCudaError = 1,
	ncclInProgress = 7,
} ncclResult_t;

typedef struct {
	char internal[128];
} ncclUniqueId;

typedef enum {
	ncclInt8,
	ncclUint8,
	ncclInt32,
	ncclUint32,
	ncclInt64,
	ncclUint64,
	ncclFloat16,
	ncclFloat32,
	ncclFloat64,
	ncclBfloat16,
	ncclFloat8e4m3,
	ncclFloat8e5m2,
	ncclNumTypes,
} ncclDataType_t;

/* 0 for a type that is not known. */
static inline unsigned int type_width(ncclDataType_t type)
{
	switch (type) {
	case ncclInt8:
	case ncclUint8:
	case ncclFloat8e4m3:
	case ncclFloat8e5m2:
		return 1;
	case ncclFloat16:
	case ncclBfloat16:
		return 2;
	case ncclInt32:
	case ncclUint32:
	case ncclFloat32:
		return 4;
	case ncclInt64:
	case ncclUint64:
	case ncclFloat64:
		return 8;
	default:
		return 0;
	}
}

/* The job's own operators have numbers from ncclNumOps up. */
typedef enum {
	ncclSum,
	ncclProd,
	ncclMax,
	ncclMin,
	ncclAvg,
	ncclNumOps,
} ncclRedOp_t;

typedef enum {
	ncclScalarDevice,
	ncclScalarHostImmediate,
} ncclScalarResidence_t;

typedef struct {
	size_t size;
	unsigned int magic, version;
	int mode; /* 0 for none */
} ncclEncryptionConfig_t;

#endif
