// SPDX-License-Identifier: MIT
/* Makes up the parts that NCCL would announce, and takes the time from their plan. */
#include "libemu/nccl/collective.h"

#include <math.h>

#include "libemu/extrapolate.h"
#include "libemu/nccl/plan.h"
#include "libemu/nccl/tuning.h"
#include "libemu/view.h"

#define FULL_PIPELINE_BYTES (64 << 20)

struct kernel {
	struct emu_nccl_part parts[EMU_NCCL_MAX_CHANNELS];
	struct emu_nccl_connection connections[EMU_NCCL_MAX_CHANNELS][EMU_NCCL_MAX_CONNECTIONS];
	struct emu_nccl_situation situation;
};

static void count_pat_message(void *connections, const struct emu_nccl_pat_message *message)
{
	((struct emu_nccl_connection *)connections)[2 * message->dimension + message->sent]
		.messages++;
}

static int add_part(struct kernel *kernel, const struct emu_nccl_task *task, uint32_t channel)
{
	struct emu_nccl_connection *connections = kernel->connections[channel];
	struct emu_nccl_part *part = &kernel->parts[kernel->situation.nr_parts++];
	struct emu_nccl_pat pat;

	*part = (struct emu_nccl_part){
		.op = task->op,
		.algorithm = task->algorithm,
		.protocol = task->protocol,
		.channel = channel,
		.second_tree = 2 * channel >= task->channels,
		.share = task->shares[channel],
		.connections = connections,
	};
	if (!emu_nccl_part_valid(part))
		return -E2BIG;
	part->nr_connections = emu_nccl_connections(part, connections);
	for (size_t i = 0; i < part->nr_connections; i++) {
		connections[i].socket = kernel->situation.nr_sockets++;
		if (part->algorithm != EMU_NCCL_PAT)
			connections[i].messages = (uint32_t)emu_nccl_messages(part);
	}
	pat = emu_nccl_pat_of(part);
	if (part->algorithm == EMU_NCCL_PAT)
		emu_nccl_pat_walk(&pat, count_pat_message, connections);
	return 0;
}

static int time_task(const struct emu_nccl_task *task, const struct emu_link_model *link,
		     int64_t host_ns, struct emu_op_time *time)
{
	struct kernel *kernel = calloc(1, sizeof(*kernel));
	struct emu_nccl_plan plan;
	int err = 0;

	if (!kernel)
		return -ENOMEM;
	kernel->situation = (struct emu_nccl_situation){ .parts = kernel->parts,
							 .link = link,
							 .host_ns = host_ns };
	for (uint32_t channel = 0; channel < task->nr_shares && !err; channel++)
		err = add_part(kernel, task, channel);
	if (!err)
		err = emu_nccl_plan(&kernel->situation, &plan);
	free(kernel);
	if (err)
		return err;
	time->rank_ns = plan.end_ns;
	time->all_ns = plan.all_ns;
	time->link_ns = emu_link_duplex_time(link, plan.sent, plan.received);
	emu_nccl_plan_free(&plan);
	return 0;
}

/* The busiest link carries a block for each peer, in one direction or in both. */
static void time_exchange(const struct emu_op *op, const struct emu_link_model *link,
			  struct emu_op_time *time)
{
	int64_t bytes = ((int64_t)op->bytes / op->ranks + EMU_NCCL_HEADER) * (op->ranks - 1);

	time->algorithm = EMU_NCCL_P2P;
	time->link_ns =
		emu_link_duplex_time(link, bytes, op->kind == EMU_OP_ALL_TO_ALL ? bytes : 0);
	time->all_ns = emu_max(time->link_ns - link->burst_ns, 0) + link->settings.latency_ns;
	time->rank_ns = time->all_ns;
}

static int tune(const struct emu_config *config, const struct emu_op *op,
		const struct emu_method *method, struct emu_nccl_task *task)
{
	const struct emu_nccl_setup setup = {
		.nic_mbits_per_s = emu_nccl_megabits(config->rate_bits_per_s),
		.nic_latency_us = emu_nccl_microseconds(config->latency_ns),
		.algorithms = method->algorithms,
		.protocols = method->protocols,
	};

	return emu_nccl_tune(&setup, op, task);
}

uint32_t emu_nccl_choose(const struct emu_config *config, const struct emu_op *op,
			 const struct emu_method *method)
{
	struct emu_nccl_task task;

	return emu_op_paired(op) || tune(config, op, method, &task) ? 0 : 1u << task.algorithm;
}

/* A ring's time grows evenly with its ranks, and a full pipeline's with its bytes. */
static int extrapolate(const struct emu_nccl_task *task, bool by_ranks,
		       const struct emu_link_model *link, int64_t host_ns, struct emu_op_time *time)
{
	bool split = task->op.kind == EMU_OP_ALL_GATHER || task->op.kind == EMU_OP_REDUCE_SCATTER;
	struct emu_op_time times[2] = { *time, *time };
	double xs[2], whole = by_ranks ? task->op.ranks : task->op.bytes;
	int err = 0;

	for (int i = 0; i < 2 && !err; i++) {
		struct emu_nccl_task shrunk = *task;

		xs[i] = (by_ranks ? 256 : FULL_PIPELINE_BYTES) << i;
		if (by_ranks)
			shrunk.op = emu_op_shrunk(&task->op, (uint32_t)xs[i]);
		for (uint32_t k = 0; k < task->nr_shares && !(by_ranks && split); k++)
			shrunk.shares[k].bytes =
				16 * (uint64_t)ceil(task->shares[k].bytes * xs[i] / whole / 16);
		err = time_task(&shrunk, link, host_ns, &times[i]);
	}
	*time = emu_extrapolate(xs, times, whole);
	return err;
}

int emu_nccl_time(const struct emu_config *config, const struct emu_op *op,
		  const struct emu_method *method, struct emu_op_time *time)
{
	int64_t host_ns = emu_max(config->host_delay_ns, 0);
	struct emu_link_model worst;
	struct emu_nccl_task task;
	int err = emu_view_worst_link(config, op, method->placement, &worst);

	if (!err && emu_nccl_is_exchange(op)) {
		time_exchange(op, &worst, time);
		return method->algorithms & ~(1u << EMU_NCCL_P2P) ||
				       (method->protocols &&
					!(method->protocols & 1u << EMU_NCCL_SIMPLE)) ?
			       -ENOTSUP :
			       0;
	}
	err = err ?: tune(config, op, method, &task);
	if (err)
		return err;
	time->algorithm = task.algorithm;
	time->protocol = task.protocol;
	time->channels = task.nr_shares;
	if (!task.nr_shares)
		return 0;
	if (op->ranks > EMU_SIMULATED_RANKS && task.algorithm == EMU_NCCL_RING &&
	    !emu_nccl_runs_ahead(op->kind))
		return extrapolate(&task, true, &worst, host_ns, time);
	if (op->ranks > EMU_SIMULATED_RANKS && task.algorithm == EMU_NCCL_TREE &&
	    op->bytes > 3 * FULL_PIPELINE_BYTES)
		return extrapolate(&task, false, &worst, host_ns, time);
	return time_task(&task, &worst, host_ns, time);
}
