// SPDX-License-Identifier: MIT
#include "shim/nccl/batch.h"

#include "shim/cuda/bracket.h"
#include "shim/memory.h"
#include "shim/nccl/library.h"
#include "shim/nccl/recording.h"
#include "shim/nccl/shadow.h"
#include "shim/nccl/transfer.h"

#define FIRST_CAPACITY 16

static _Thread_local struct {
	unsigned int depth;
	struct task *tasks;
	size_t count, capacity;
} batch;

static ncclResult_t fill_all(const struct task *tasks, size_t count, enum task_role role)
{
	for (const struct task *task = tasks; task < tasks + count; task++)
		if (task->role == role && gpu_fill(task->call.gpu, task->call.stream, task->fill))
			return ncclUnhandledCudaError;
	return ncclSuccess;
}

static ncclResult_t run(struct task *tasks, size_t count)
{
	ncclResult_t result =
		shadow_run(tasks, count, TASK_SHARE) ?: fill_all(tasks, count, TASK_FILL);

	if (result || transfers_settle(tasks, count))
		return result ?: ncclUnhandledCudaError;
	result = shadow_run(tasks, count, TASK_AGREE);
	return result ?: fill_all(tasks, count, TASK_OVERRIDE);
}

static void free_tasks(void)
{
	scratch_free(batch.tasks, batch.capacity * sizeof(*batch.tasks));
}

static void make_room(void)
{
	size_t capacity = 2 * batch.capacity ?: FIRST_CAPACITY;
	struct task *tasks = scratch_alloc(capacity * sizeof(*tasks));

	if (batch.count)
		memcpy(tasks, batch.tasks, batch.count * sizeof(*tasks));
	free_tasks();
	batch.tasks = tasks;
	batch.capacity = capacity;
}

bool batch_is_open(void)
{
	return batch.depth;
}

ncclResult_t batch_add(struct task task)
{
	if (!batch.depth)
		return run(&task, 1);
	if (batch.count == batch.capacity)
		make_room();
	batch.tasks[batch.count++] = task;
	return ncclSuccess;
}

static ncclResult_t leave_group(bool runs)
{
	ncclResult_t result;

	if (batch.depth != 1 || !batch.count) {
		batch.depth -= batch.depth > 0;
		return ncclSuccess;
	}
	result = runs ? run(batch.tasks, batch.count) : ncclSuccess;
	free_tasks();
	batch = (__typeof__(batch)){};
	return result;
}

INTERPOSE_NCCL(ncclGroupStart, void)
{
	batch.depth++;
	return ORIGINAL_NCCL(ncclGroupStart)();
}

INTERPOSE_NCCL(ncclGroupEnd, void)
{
	BRACKET(batch.depth == 1, true);
	ncclResult_t ours = leave_group(true);
	ncclResult_t theirs = ORIGINAL_NCCL(ncclGroupEnd)();

	return batch.depth ? ours ?: theirs : recording_take(ours ?: theirs);
}

/* NCCL only estimates the group's time, and runs none of it. */
INTERPOSE_NCCL(ncclGroupSimulateEnd, void *estimate)
{
	leave_group(false);
	return ORIGINAL_NCCL(ncclGroupSimulateEnd)(estimate);
}
