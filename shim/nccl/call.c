// SPDX-License-Identifier: MIT
#include "shim/nccl/call.h"

#include "shim/cuda/bracket.h"
#include "shim/nccl/library.h"

static const enum number_format formats[ncclNumTypes] = {
	[ncclFloat16] = FLOAT16,   [ncclFloat32] = FLOAT32,	   [ncclFloat64] = FLOAT64,
	[ncclBfloat16] = BFLOAT16, [ncclFloat8e4m3] = FLOAT8_E4M3, [ncclFloat8e5m2] = FLOAT8_E5M2,
};

bool type_is_floating(ncclDataType_t type)
{
	return type < ncclNumTypes && formats[type];
}

struct gpu *call_gpu(const struct call *call)
{
	static struct original original = { "ncclCommCuDevice", NULL };
	ncclResult_t (*device_of)(ncclComm_t comm, int *ordinal);
	int ordinal;

	if (!stream_is_default(call->stream))
		return gpu_of_stream(call->stream);
	device_of = nccl_address(&original);
	return device_of(call->comm, &ordinal) ? NULL : gpu_of_device(ordinal);
}

bool call_prepare(struct call *call)
{
	struct communicator *communicator = communicator_find(call->comm);
	size_t all;

	if (!communicator || (uint32_t)call->root >= communicator->ranks ||
	    __builtin_mul_overflow(call->count, type_width(call->type), &call->bytes) ||
	    __builtin_mul_overflow(call->bytes, communicator->ranks, &all) || !call->bytes)
		return false;
	call->communicator = communicator;
	call->gpu = call_gpu(call);
	bracket_set_gpu(call->gpu);
	return true;
}

struct fill call_fill(const struct call *call, enum fill_kind kind, size_t size)
{
	const struct shared source =
		call->shared.ranks ? call->shared : (struct shared){ call->in, call->bytes, 1 };

	return (struct fill){
		.to = call->out,
		.size = size,
		.from = kind == FILL_NOISE ? NULL : source.memory,
		.period = kind == FILL_NOISE ? 0 : source.bytes,
		.kind = kind,
		.format = formats[call->type],
		.width = type_width(call->type),
		.ranks = call->communicator->ranks / source.ranks,
	};
}

enum invention call_noise(const struct call *call)
{
	return formats[call->type] ? INVENTED_NOISE : INVENTED_ZEROS;
}
