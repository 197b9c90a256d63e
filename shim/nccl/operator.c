// SPDX-License-Identifier: MIT
#include "shim/nccl/operator.h"

#include <pthread.h>

#include "libemu/core/list.h"
#include "shim/memory.h"
#include "shim/nccl/library.h"

struct scaled_sum {
	struct emu_list node;
	uint32_t communicator;
	ncclRedOp_t op;
	ncclDataType_t type;
	uint64_t scalar;
	const void *scalar_at;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct emu_list sums = { &sums, &sums };

static struct scaled_sum *find_sum(const struct communicator *communicator, ncclRedOp_t op)
{
	emu_list_for_each(struct scaled_sum, sum, &sums, node)
		if (sum->communicator == communicator->number && sum->op == op)
			return sum;
	return NULL;
}

static bool apply_scaled_sum(const struct call *call, struct fill *fill)
{
	const struct scaled_sum *sum;
	bool valid;

	pthread_mutex_lock(&lock);
	sum = find_sum(call->communicator, call->op);
	valid = sum && sum->type == call->type;
	if (valid) {
		fill->kind = FILL_SCALED_SUM;
		fill->scalar = sum->scalar;
		fill->scalar_at = sum->scalar_at;
	}
	pthread_mutex_unlock(&lock);
	return valid;
}

bool operator_apply(const struct call *call, struct fill *fill)
{
	static const enum fill_kind kinds[ncclNumOps] = {
		[ncclSum] = FILL_SUM,  [ncclProd] = FILL_PRODUCT, [ncclMax] = FILL_COPY,
		[ncclMin] = FILL_COPY, [ncclAvg] = FILL_COPY,
	};

	if (call->op >= ncclNumOps)
		return apply_scaled_sum(call, fill);
	fill->kind = kinds[call->op];
	return true;
}

INTERPOSE_NCCL(ncclRedOpCreatePreMulSum, ncclRedOp_t *op, void *scalar, ncclDataType_t type,
	       ncclScalarResidence_t residence, ncclComm_t comm)
{
	ncclResult_t result =
		ORIGINAL_NCCL(ncclRedOpCreatePreMulSum)(op, scalar, type, residence, comm);
	const struct communicator *communicator = result ? NULL : communicator_find(comm);
	struct scaled_sum *sum;

	if (!communicator)
		return result;
	sum = scratch_alloc(sizeof(*sum));
	*sum = (struct scaled_sum){ .communicator = communicator->number, .op = *op, .type = type };
	if (residence == ncclScalarHostImmediate)
		memcpy(&sum->scalar, scalar, type_width(type));
	else
		sum->scalar_at = scalar;
	pthread_mutex_lock(&lock);
	emu_list_append(&sums, &sum->node);
	pthread_mutex_unlock(&lock);
	return result;
}

INTERPOSE_NCCL(ncclRedOpDestroy, ncclRedOp_t op, ncclComm_t comm)
{
	const struct communicator *communicator = communicator_find(comm);
	struct scaled_sum *sum;

	pthread_mutex_lock(&lock);
	sum = communicator ? find_sum(communicator, op) : NULL;
	if (sum) {
		emu_list_remove(&sum->node);
		scratch_free(sum, sizeof(*sum));
	}
	pthread_mutex_unlock(&lock);
	return ORIGINAL_NCCL(ncclRedOpDestroy)(op, comm);
}
