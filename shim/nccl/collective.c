// SPDX-License-Identifier: MIT
/* NCCL's operations, with the results they would have if each peer gave what the real rank did. */
#include "shim/cuda/bracket.h"
#include "shim/nccl/answer.h"
#include "shim/nccl/batch.h"
#include "shim/nccl/gather.h"
#include "shim/nccl/library.h"
#include "shim/nccl/operator.h"
#include "shim/nccl/recording.h"
#include "shim/nccl/shadow.h"

/* Hands the result to the batch, and leaves the call with the sink for its output. */
static ncclResult_t divert(struct call *call, struct fill fill)
{
	struct task task = { .role = TASK_FILL, .call = *call, .fill = fill };

	if (!call->out || (fill.kind != FILL_NOISE && !fill.from))
		return ncclSuccess;
	call->out = sink_of(call->gpu, fill.size);
	return batch_add(task);
}

/* Likewise, for a result that depends on what else is in the batch... */
static ncclResult_t await(struct call *call, enum task_role role)
{
	struct task task = { .role = role, .call = *call };

	if (!call->out)
		return ncclSuccess;
	call->out = sink_of(call->gpu, call->bytes);
	return batch_add(task);
}

/* ...which is the input of calls like this. */
static ncclResult_t offer(const struct call *call, enum task_role role)
{
	return call->in ? batch_add((struct task){ .role = role, .call = *call }) : ncclSuccess;
}

/* Of an input with a block for each rank. */
static struct fill own_block(const struct call *call, struct fill fill)
{
	if (fill.from && !call->shared.ranks)
		fill.from += call->communicator->rank * call->bytes;
	return fill;
}

static struct fill one_copy(const struct call *call)
{
	return call_fill(call, FILL_COPY, call->bytes);
}

static struct fill all_copies(const struct call *call)
{
	return call_fill(call, FILL_COPY, call->bytes * call->communicator->ranks);
}

static ncclResult_t all_reduce(struct call *call)
{
	struct fill fill = one_copy(call);

	return operator_apply(call, &fill) ? divert(call, fill) : ncclSuccess;
}

static ncclResult_t reduce(struct call *call)
{
	return is_root(call) ? all_reduce(call) : ncclSuccess;
}

static ncclResult_t reduce_scatter(struct call *call)
{
	struct fill fill = own_block(call, one_copy(call));

	return operator_apply(call, &fill) ? divert(call, fill) : ncclSuccess;
}

static ncclResult_t all_gather(struct call *call)
{
	return divert(call, all_copies(call));
}

/*
 * NCCL runs an all-to-all, a gather and a scatter as sends and receives. It must not get one to the
 * real rank itself, since before 2.32 it then loses count of its kernels, and stamps each with an
 * earlier one's time. It leaves out one that is in place.
 */
static void note_receives(const struct call *call, enum invention invention)
{
	communicator_invented(call->communicator, EMU_OP_RECV, invention);
}

static ncclResult_t all_to_all(struct call *call)
{
	ncclResult_t result = divert(call, own_block(call, all_copies(call)));

	note_receives(call, INVENTED_NOTHING);
	call->in = call->in ? call->out : NULL;
	return result;
}

static ncclResult_t gather(struct call *call)
{
	ncclResult_t result;

	if (!is_root(call) || !call->in || !call->out)
		return ncclSuccess;
	note_receives(call, INVENTED_NOTHING);
	result = all_gather(call);
	call->in = (char *)call->out + call->root * call->bytes;
	return result;
}

/* From a real rank, so it is in the output already. */
static ncclResult_t take_shared(struct call *call, enum emu_op_kind kind)
{
	communicator_invented(call->communicator, kind, INVENTED_NOTHING);
	return divert(call, one_copy(call));
}

static ncclResult_t scatter_from_peer(struct call *call)
{
	struct answer *answer = answer_replayed(EMU_OP_SCATTER, call->bytes, false);

	note_receives(call, answer ? INVENTED_REPLAYED : call_noise(call));
	return divert(call, answer ? answer_fill(call, answer, call->bytes) :
				     call_fill(call, FILL_NOISE, call->bytes));
}

static ncclResult_t scatter(struct call *call)
{
	ncclResult_t result;

	if (!is_root(call))
		return call->shared.ranks ? take_shared(call, EMU_OP_RECV) :
					    scatter_from_peer(call);
	if (!call->in || !call->out)
		return ncclSuccess;
	result = divert(call, own_block(call, one_copy(call)));
	call->out = (char *)call->in + call->root * call->bytes;
	return result;
}

/* What the root gets is its own, so NCCL is right. */
static ncclResult_t broadcast(struct call *call)
{
	struct task agreement = { .role = TASK_AGREE, .call = *call };
	ncclResult_t result;

	if (is_root(call))
		return offer(call, TASK_BROADCAST);
	if (call->shared.ranks)
		return take_shared(call, EMU_OP_BROADCAST);
	agreement.call.in = call->out;
	result = await(call, TASK_BROADCAST);
	return result || !call->communicator->shadow ? result : batch_add(agreement);
}

static ncclResult_t send_to(struct call *call)
{
	return call->shared.ranks ? ncclSuccess : offer(call, TASK_SEND);
}

/* The root of PyTorch's gather receives from each peer, and never shows NCCL its own block. */
static ncclResult_t receive_from(struct call *call)
{
	if (is_root(call))
		return await(call, TASK_RECEIVE);
	if (call->shared.ranks)
		return take_shared(call, EMU_OP_RECV);
	call->in = gather_input(call->bytes);
	if (!call->in)
		return await(call, TASK_RECEIVE);
	note_receives(call, INVENTED_NOTHING);
	return divert(call, one_copy(call));
}

/* An operation's size is that of its largest buffer, as in the record. */
static ncclResult_t override(const struct call *call)
{
	enum emu_op_kind kind = call->kind;
	bool gathers =
		kind == EMU_OP_ALL_GATHER || kind == EMU_OP_ALL_TO_ALL || kind == EMU_OP_GATHER;
	bool scatters = kind == EMU_OP_REDUCE_SCATTER || kind == EMU_OP_SCATTER;
	size_t all = call->bytes * call->communicator->ranks;
	struct answer *answer = answer_overridden(kind, gathers || scatters ? all : call->bytes);

	if (!answer || !call->out ||
	    ((kind == EMU_OP_REDUCE || kind == EMU_OP_GATHER) && !is_root(call)))
		return ncclSuccess;
	answer_report(answer);
	return batch_add(
		(struct task){ .role = TASK_OVERRIDE,
			       .call = *call,
			       .fill = answer_fill(call, answer, gathers ? all : call->bytes) });
}

static ncclResult_t play(struct call *call, ncclResult_t (*operation)(struct call *call))
{
	ncclResult_t result = ncclSuccess;
	struct call asked;

	if (!call_prepare(call)) {
		recording_note(call);
		return ncclSuccess;
	}
	if (!call->gpu)
		return ncclUnhandledCudaError;
	communicator_meets(call->communicator, call->kind, call->root);
	asked = *call;
	if (shadow_takes(call))
		result = batch_add((struct task){ .role = TASK_SHARE, .call = asked });
	result = result ?: operation(call);
	return result ?: override(&asked);
}

static ncclResult_t conclude(ncclResult_t result)
{
	return batch_is_open() ? result : recording_take(result);
}

/* Each operation's parameters, as X(type, name) with the names of struct call. */
#define BUFFERS(X) X(const void *, in), X(void *, out), X(size_t, count), X(ncclDataType_t, type)
#define PLACE(X) X(ncclComm_t, comm), X(cudaStream_t, stream)
#define PLAIN(X) BUFFERS(X), PLACE(X)
#define ROOTED(X) BUFFERS(X), X(int, root), PLACE(X)
#define REDUCTION(X) BUFFERS(X), X(ncclRedOp_t, op), PLACE(X)
#define ROOTED_REDUCTION(X) BUFFERS(X), X(ncclRedOp_t, op), X(int, root), PLACE(X)
#define TRANSFER(X) X(size_t, count), X(ncclDataType_t, type), X(int, root), PLACE(X)
#define INPUT_ONLY(X) X(const void *, in), TRANSFER(X)
#define OUTPUT_ONLY(X) X(void *, out), TRANSFER(X)

#define PARAMETER(type, name) type name
#define FIELD(type, name) .name = (name)
#define ARGUMENT(type, name) call.name

#define OPERATION(name, KIND, operation, LIST)                                                  \
	INTERPOSE_NCCL(name, LIST(PARAMETER))                                                   \
	{                                                                                       \
		BRACKET(!batch_is_open(), true);                                                \
		struct call call = { EMU_OP_##KIND, LIST(FIELD) };                              \
                                                                                                \
		return play(&call, operation) ?: conclude(ORIGINAL_NCCL(name)(LIST(ARGUMENT))); \
	}

/* Newer releases have a second form of each, with options that leave its result alone. */
#define COLLECTIVE(name, KIND, operation, LIST)                                                 \
	OPERATION(name, KIND, operation, LIST)                                                  \
	INTERPOSE_NCCL(name##Config, LIST(PARAMETER), const void *config)                       \
	{                                                                                       \
		BRACKET(!batch_is_open(), true);                                                \
		struct call call = { EMU_OP_##KIND, LIST(FIELD) };                              \
		ncclResult_t result = play(&call, operation);                                   \
                                                                                                \
		return result ?: conclude(ORIGINAL_NCCL(name##Config)(LIST(ARGUMENT), config)); \
	}

COLLECTIVE(ncclAllReduce, ALL_REDUCE, all_reduce, REDUCTION)
COLLECTIVE(ncclReduce, REDUCE, reduce, ROOTED_REDUCTION)
COLLECTIVE(ncclReduceScatter, REDUCE_SCATTER, reduce_scatter, REDUCTION)
COLLECTIVE(ncclAllGather, ALL_GATHER, all_gather, PLAIN)
COLLECTIVE(ncclAlltoAll, ALL_TO_ALL, all_to_all, PLAIN)
COLLECTIVE(ncclGather, GATHER, gather, ROOTED)
COLLECTIVE(ncclBroadcast, BROADCAST, broadcast, ROOTED)
COLLECTIVE(ncclScatter, SCATTER, scatter, ROOTED)

static bool is_to_oneself(const struct call *call)
{
	const struct communicator *communicator = communicator_find(call->comm);

	return communicator && (uint32_t)call->root == communicator->rank;
}

#define PAIRED(name, KIND, operation, LIST)                                   \
	INTERPOSE_NCCL(name, LIST(PARAMETER))                                 \
	{                                                                     \
		BRACKET(!batch_is_open(), true);                              \
		struct call call = { EMU_OP_##KIND, LIST(FIELD) };            \
		ncclResult_t result = play(&call, operation);                 \
                                                                              \
		return result || is_to_oneself(&call) ?                       \
			       result :                                       \
			       conclude(ORIGINAL_NCCL(name)(LIST(ARGUMENT))); \
	}

PAIRED(ncclSend, SEND, send_to, INPUT_ONLY)
PAIRED(ncclRecv, RECV, receive_from, OUTPUT_ONLY)

/* NCCL's own calls ncclBroadcast() by name, so the operation would be played twice. */
ncclResult_t broadcast_in_place(OUTPUT_ONLY(PARAMETER)) EXPORTED_AS("ncclBcast");

ncclResult_t broadcast_in_place(OUTPUT_ONLY(PARAMETER))
{
	return shim_ncclBroadcast(out, out, count, type, root, comm, stream);
}
