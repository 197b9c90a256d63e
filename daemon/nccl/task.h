/* SPDX-License-Identifier: MIT */
/* Puts an operation together from NCCL's profiler events. */
#ifndef DAEMON_NCCL_TASK_H
#define DAEMON_NCCL_TASK_H

#include "libemu/nccl/wire.h"
#include "libemu/pipeline/player.h"
#include "shim/nccl/announce.h"

/* What has been heard of one channel. */
struct task_channel {
	struct nccl_proxy_op first;
	struct emu_nccl_connection *connections;
	size_t nr_connections;
	bool whole, second_tree;
};

struct task {
	struct nccl_task told;
	struct task_channel *channels;
	uint32_t nr_channels;
	uint32_t whole; /* channels that have all their connections */
	uint32_t ended; /* channels on which the kernel is through with it */
	int64_t end;
	struct emu_ticket ticket;
};

/* Returns 0, -ENOMEM, or -EPROTO for one that the task's algorithm does not have. */
int task_add(struct task *task, const struct nccl_proxy_op *proxy_op, uint32_t socket);

static inline bool task_is_whole(const struct task *task)
{
	return task->whole == task->told.channels;
}

/* Of a whole task: one for each channel, which lasts as long as the task does. */
void task_parts(struct task *task, struct emu_nccl_part *parts);

void task_free(struct task *task);

#endif
