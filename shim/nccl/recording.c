// SPDX-License-Identifier: MIT
#include "shim/nccl/recording.h"

#include "shim/client.h"
#include "shim/memory.h"
#include "shim/nccl/library.h"
#include "shim/values/answer.h"

struct note {
	struct emu_list node;
	struct call call;
	char *copy;
};

static _Thread_local struct {
	struct emu_list notes;
	bool mirrored; /* they are an all-to-all or an all-gather, which is never replayed */
} batch;

static bool has_own_root(const struct call *call)
{
	static struct original original = { "ncclCommUserRank", NULL };
	ncclResult_t (*rank_of)(ncclComm_t comm, int *rank) = nccl_address(&original);
	int rank;

	return rank_of(call->comm, &rank) || rank == call->root;
}

void recording_note(const struct call *call)
{
	size_t bytes = call->count * type_width(call->type);
	struct note *note;

	if ((call->kind != EMU_OP_RECV && call->kind != EMU_OP_BROADCAST &&
	     call->kind != EMU_OP_SCATTER) ||
	    cluster.real_ranks < 2 || !bytes)
		return;
	if (has_own_root(call)) {
		batch.mirrored = true;
		return;
	}
	if (!batch.notes.next)
		emu_list_init(&batch.notes);
	note = scratch_alloc(sizeof(*note));
	*note = (struct note){ .call = *call };
	note->call.bytes = bytes;
	emu_list_append(&batch.notes, &note->node);
}

static void write_down(void *argument)
{
	struct note *note = argument;

	answer_record(note->call.kind, note->copy, note->call.bytes);
	scratch_free(note, sizeof(*note));
}

/* Waiting for the stream here could wait for a send that this thread has yet to make. */
static void queue_copy(struct note *note)
{
	const struct call *call = &note->call;
	struct gpu *gpu = call_gpu(call);
	int mode;

	note->copy = gpu_pin(gpu, call->bytes);
	if (gpu_enter(gpu, &mode))
		return;
	if (!CUDA(cuMemcpyDtoHAsync_v2, note->copy, call->out, call->bytes, call->stream))
		CUDA(cuLaunchHostFunc, call->stream, write_down, note);
	gpu_leave(mode);
}

ncclResult_t recording_take(ncclResult_t result)
{
	bool mirrored = batch.mirrored;

	batch.mirrored = false;
	if (!batch.notes.next)
		return result;
	emu_list_for_each(struct note, note, &batch.notes, node) {
		const struct call *call = &note->call;
		bool floating = type_is_floating(call->type);
		bool wanted = !mirrored && answer_is_recorded(call->kind, call->bytes, floating);

		if (!mirrored)
			answer_came(call->kind, call->bytes, floating);
		if (wanted && result == ncclInProgress)
			refuse("a communicator that does not block cannot be recorded; unset TORCH_NCCL_USE_COMM_NONBLOCKING");
		emu_list_remove(&note->node);
		if (result || !wanted || stream_is_capturing(call->stream))
			scratch_free(note, sizeof(*note));
		else
			queue_copy(note);
	}
	return result;
}
