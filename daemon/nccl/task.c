// SPDX-License-Identifier: MIT
#include "daemon/nccl/task.h"

#include "libemu/array.h"

#define PAIRED_ALIGNMENT 4096

static struct emu_nccl_part part_of(const struct task *task, const struct task_channel *channel)
{
	return (struct emu_nccl_part){
		.op = task->told.op,
		.algorithm = task->told.algorithm,
		.protocol = task->told.protocol,
		.channel = channel->first.channel,
		.second_tree = channel->second_tree,
		.connections = channel->connections,
		.nr_connections = channel->nr_connections,
	};
}

/* How many of @part's connections have yet to be heard of; or -1 if it has one that it should not.
 */
static int missing(const struct emu_nccl_part *part)
{
	struct emu_nccl_connection list[EMU_NCCL_MAX_CONNECTIONS];
	size_t count = emu_nccl_connections(part, list), found = 0;

	for (size_t i = 0; i < count; i++)
		found += !!emu_nccl_connection(part, list[i].peer, list[i].sends);
	return found == part->nr_connections ? (int)(count - found) : -1;
}

/*
 * No event says which tree a channel has, or that it has no more connections. But they come in a
 * fixed order, in which those of one tree are never just the first of the other's.
 */
static int judge(struct task *task, struct task_channel *channel)
{
	struct emu_nccl_part part = part_of(task, channel);
	int first, second = -1;

	part.second_tree = false;
	first = missing(&part);
	part.second_tree = true;
	if (part.algorithm == EMU_NCCL_TREE)
		second = missing(&part);
	channel->second_tree = first && !second;
	/* Two ranks have the same connections in both, but the leaf's send comes first. */
	if (!first && !second)
		channel->second_tree = !channel->first.sends == (part.op.rank == 1);
	channel->whole = !first || !second;
	task->whole += channel->whole;
	return first < 0 && second < 0 ? -EPROTO : 0;
}

int task_add(struct task *task, const struct nccl_proxy_op *proxy_op, uint32_t socket)
{
	const struct emu_nccl_connection connection = { proxy_op->peer, proxy_op->sends,
							proxy_op->messages, socket };
	const struct task_channel fresh = { .first = *proxy_op };
	struct task_channel *channel;
	uint32_t i = 0;

	while (i < task->nr_channels && task->channels[i].first.channel != proxy_op->channel)
		i++;
	if (i == task->told.channels || proxy_op->channel >= EMU_NCCL_MAX_CHANNELS)
		return -EPROTO;
	if (i == task->nr_channels && !EMU_APPEND(task->channels, task->nr_channels, &fresh))
		return -ENOMEM;
	channel = &task->channels[i];
	if (channel->whole)
		return -EPROTO;
	if (!EMU_APPEND(channel->connections, channel->nr_connections, &connection))
		return -ENOMEM;
	return judge(task, channel);
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_offset(const void *a, const void *b)
{
	const struct nccl_proxy_op *x = a, *y = b;

	return compare(x->offset, y->offset) ?: compare(x->channel, y->channel);
}

/* No event says which channel has the short last part of a send, so it is the one that looks it. */
static int longest_first(const void *a, const void *b)
{
	const struct nccl_proxy_op *x = a, *y = b;

	return compare(y->messages, x->messages)	     ?:
		       compare(y->most_bytes, x->most_bytes) ?:
							       compare(x->channel, y->channel);
}

static struct emu_nccl_share paired_share(const struct task *task, uint32_t index)
{
	int64_t bytes = (int64_t)task->told.bytes;
	int64_t part = emu_div_up(emu_div_up(bytes, task->nr_channels), PAIRED_ALIGNMENT) *
		       PAIRED_ALIGNMENT;

	return (struct emu_nccl_share){ emu_max(emu_min(bytes - index * part, part), 0),
					task->channels[index].first.most_bytes ?: 1 };
}

/* A channel's share ends where the next one's begins. */
static struct emu_nccl_share collective_share(const struct task *task, uint32_t index)
{
	const struct task_channel *channel = &task->channels[index];
	uint64_t end = index + 1 < task->nr_channels ? channel[1].first.offset : task->told.bytes;

	return (struct emu_nccl_share){ end - channel->first.offset, channel->first.chunk_bytes };
}

void task_parts(struct task *task, struct emu_nccl_part *parts)
{
	bool paired = task->told.algorithm == EMU_NCCL_P2P;

	qsort(task->channels, task->nr_channels, sizeof(*task->channels),
	      paired ? longest_first : by_offset);
	for (uint32_t i = 0; i < task->nr_channels; i++) {
		parts[i] = part_of(task, &task->channels[i]);
		parts[i].share = paired ? paired_share(task, i) : collective_share(task, i);
	}
}

void task_free(struct task *task)
{
	for (uint32_t i = 0; i < task->nr_channels; i++)
		free(task->channels[i].connections);
	free(task->channels);
}
