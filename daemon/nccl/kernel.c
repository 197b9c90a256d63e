// SPDX-License-Identifier: MIT
#include "daemon/nccl/kernel.h"

#include <inttypes.h>

#include "daemon/nccl/communicator.h"
#include "daemon/recorder.h"
#include "libemu/array.h"

static void retire(struct kernel *kernel)
{
	if (kernel->recorded)
		kernel_record(kernel);
	for (size_t i = 0; i < kernel->nr_tasks; i++)
		task_free(&kernel->tasks[i]);
	for (size_t i = 0; i < kernel->nr_runs; i++)
		plan_put(&kernel->runs[i].plan->loaded);
	emu_list_remove(&kernel->node);
	free(kernel->tasks);
	free(kernel->runs);
	free(kernel);
}

/* It is over when it has ended and its last message has left the link, in any order. */
static void retire_if_over(struct kernel *kernel)
{
	if (kernel->runs && !kernel->running && kernel->ended == kernel->nr_tasks)
		retire(kernel);
}

void kernel_run_finished(struct run *run, const struct emu_run_stats *stats)
{
	struct kernel_run *finished = emu_container_of(run, struct kernel_run, run);
	struct kernel *kernel = finished->kernel;

	peer_host_learn(kernel->communicator->host, stats);
	kernel->stats.sent += stats->sent;
	kernel->stats.received += stats->received;
	kernel->stats.late_ns += stats->late_ns;
	kernel->stats.stall_ns += stats->stall_ns;
	kernel->stats.complete &= stats->complete;
	finished->in_engine = false;
	kernel->running--;
	kernel->communicator->progress++;
	retire_if_over(kernel);
}

static void fail_to_play(struct kernel *kernel, int err)
{
	const struct emu_op *op = &kernel->tasks->told.op;
	struct communicator *communicator = kernel->communicator;

	communicator_fail(communicator, "cannot play %s of %" PRIu64 " bytes: %s",
			  emu_op_name(op->kind), op->bytes,
			  err == -E2BIG	 ? TOO_MANY_MESSAGES ", on 256 sockets" :
			  err == -EPROTO ? "its messages are not those of its algorithm" :
					   daemon_explain(communicator->daemon, err));
}

static struct kernel *first_unplayed(const struct kernels *kernels)
{
	emu_list_for_each(struct kernel, kernel, &kernels->list, node)
		if (!kernel->runs)
			return kernel;
	return NULL;
}

static void enter(struct kernel *kernel)
{
	struct communicator *communicator = kernel->communicator;
	struct pipeline *pipeline = communicator->base.seat->pipeline;
	struct emu_op merged;

	kernel->entered = true;
	/* Among three ranks, a stage that meets both neighbours looks like a collective. */
	if (kernel_merge(kernel, &merged) && merged.ranks > 3) {
		kernel->delay = pipeline_lag(pipeline, &communicator->base, &merged);
		return;
	}
	for (struct task *task = kernel->tasks; task < kernel->tasks + kernel->nr_tasks; task++) {
		const struct posting posting = { &communicator->base, &task->told.op,
						 task->told.floating, kernel->start,
						 communicator->host->delay_ns };

		if (emu_op_paired(posting.op))
			task->ticket = pipeline_post(pipeline, &posting);
		else
			kernel->delay += pipeline_lag(pipeline, posting.group, posting.op);
	}
}

/* NULL, with kernel->posted set, if it has no receive whose time is still unknown. */
static const struct emu_op *unanswered(struct kernel *kernel)
{
	struct pipeline *pipeline = kernel->communicator->base.seat->pipeline;

	kernel->posted = 0;
	for (const struct task *task = kernel->tasks; task < kernel->tasks + kernel->nr_tasks;
	     task++) {
		if (task->told.op.kind == EMU_OP_RECV)
			kernel->posted = emu_max(kernel->posted,
						 pipeline_peer_posts(pipeline, task->ticket));
		if (kernel->posted == EMU_NEVER)
			return &task->told.op;
	}
	return NULL;
}

const struct emu_op *kernels_held(const struct communicator *communicator)
{
	struct kernel *kernel = first_unplayed(&communicator->kernels);

	return kernel && kernel->entered ? unanswered(kernel) : NULL;
}

/* In order, since messages on a socket have nothing but their order to tell them apart. */
void kernels_play(struct communicator *communicator)
{
	struct kernel *kernel;

	while (!communicator->failed && (kernel = first_unplayed(&communicator->kernels)) &&
	       kernel->start && kernel->whole == kernel->nr_tasks) {
		int err;

		if (!kernel->entered)
			enter(kernel);
		if (unanswered(kernel))
			return;
		/* One more than there are, so that it outlives the call. */
		kernel->running++;
		err = kernel_play(kernel);
		if (err)
			fail_to_play(kernel, err);
		kernel->running--;
		retire_if_over(kernel);
	}
}

static bool is_sound(const struct nccl_task *task, const struct group *group)
{
	const struct emu_nccl_part part = { .op = task->op,
					    .algorithm = task->algorithm,
					    .protocol = task->protocol,
					    .share.chunk_bytes = 1 };

	return task->op.ranks == group->size && task->op.rank == group->rank && task->channels &&
	       task->channels <= EMU_NCCL_MAX_CHANNELS && task->bytes <= EMU_MAX_LENGTH &&
	       emu_nccl_part_valid(&part);
}

static struct kernel *kernel_for(struct communicator *communicator,
				 const struct announcement *announcement)
{
	struct emu_list *list = &communicator->kernels.list;
	struct kernel *kernel = emu_container_of(list->prev, struct kernel, node);

	if (!emu_list_empty(list) && kernel->name == announcement->task.kernel)
		return kernel;
	kernel = malloc(sizeof(*kernel));
	if (!kernel)
		return NULL;
	*kernel = (struct kernel){ .communicator = communicator,
				   .name = announcement->task.kernel,
				   .first_task = announcement->id,
				   .recorded = seat_is_recorded(communicator->base.seat),
				   .issue = announcement->time,
				   .stats.complete = true };
	emu_list_append(list, &kernel->node);
	return kernel;
}

static void note_miscount(struct communicator *communicator)
{
	if (communicator->kernels.miscounted)
		return;
	communicator->kernels.miscounted = true;
	record_note(
		communicator->daemon->recorder,
		"this NCCL loses track of when its kernels start once a graph is replayed after "
		"a call outside it, so the peers began too early; run: pip install "
		"'nvidia-nccl-cu13>=2.32' (-cu12 with CUDA 12)",
		true);
}

static bool hear_task(struct communicator *communicator, const struct announcement *announcement)
{
	const struct task task = { .told = announcement->task };
	struct kernel *kernel;

	if (task.told.op.kind < EMU_OP_KINDS && task.told.op.bytes > EMU_MAX_LENGTH) {
		communicator_fail(communicator, "cannot play %s of %" PRIu64 " bytes: " TOO_LARGE,
				  emu_op_name(task.told.op.kind), task.told.op.bytes);
		return true;
	}
	if (!is_sound(&task.told, &communicator->base))
		return false;
	communicator->failed = !group_check_members(&communicator->base, &task.told.op);
	if (task.told.miscounted)
		note_miscount(communicator);
	kernel = kernel_for(communicator, announcement);
	if (kernel && (kernel->runs || announcement->id != kernel->first_task + kernel->nr_tasks))
		return false;
	if (kernel && EMU_APPEND(kernel->tasks, kernel->nr_tasks, &task))
		return true;
	if (kernel && !kernel->nr_tasks) {
		kernel->recorded = false;
		retire(kernel);
	}
	communicator_fail(communicator, "cannot keep a task: %s", strerror(ENOMEM));
	return true;
}

static void hear_proxy_op(struct kernel *kernel, struct task *task,
			  const struct nccl_proxy_op *proxy_op)
{
	struct communicator *communicator = kernel->communicator;
	int64_t socket = proxy_op->peer < communicator->base.size ?
				 connections_find(&communicator->connections, proxy_op->peer,
						  proxy_op->sends, proxy_op->port) :
				 -1;
	int err = socket < 0 ? -ENOTCONN : task_add(task, proxy_op, (uint32_t)socket);

	if (!err)
		kernel->whole += task_is_whole(task);
	else
		communicator_fail(communicator, "%s %s rank %u on channel %u, %s",
				  emu_op_name(task->told.op.kind),
				  proxy_op->sends ? "sends to" : "receives from", proxy_op->peer,
				  proxy_op->channel,
				  err == -ENOTCONN ? "by a socket that no peer has" :
				  err == -EPROTO   ? "which its algorithm does not" :
						     strerror(-err));
}

static void hear_end(struct kernel *kernel, struct task *task, const struct announcement *end)
{
	struct kernels *kernels = &kernel->communicator->kernels;

	task->end = emu_max(task->end, emu_max(end->time, kernel->start));
	kernel->end = emu_max(kernel->end, task->end);
	kernel->cpu = end->cpu;
	pipeline_awaited(kernel->communicator->base.seat->pipeline, task->ticket, 0, task->end);
	if (kernels->last_name == kernel->name)
		kernels->last_end = kernel->end;
	kernel->ended += ++task->ended == task->told.channels;
	retire_if_over(kernel);
}

static struct kernel *kernel_with(const struct kernels *kernels, uint64_t task)
{
	for (struct emu_list *node = kernels->list.next; node != &kernels->list;
	     node = node->next) {
		struct kernel *kernel = emu_container_of(node, struct kernel, node);

		if (task - kernel->first_task < kernel->nr_tasks)
			return kernel;
	}
	return NULL;
}

bool kernels_hear(struct communicator *communicator, const struct announcement *announcement)
{
	struct kernel *kernel;
	struct task *task;

	communicator->progress++;
	if (announcement->type == ANNOUNCE_TASK)
		return hear_task(communicator, announcement);
	kernel = kernel_with(&communicator->kernels, announcement->id);
	if (!kernel)
		return false;
	task = &kernel->tasks[announcement->id - kernel->first_task];
	if (announcement->type == ANNOUNCE_PROXY_OP)
		hear_proxy_op(kernel, task, &announcement->proxy_op);
	else if (announcement->type == ANNOUNCE_KERNEL_END)
		hear_end(kernel, task, announcement);
	else if (!kernel->start)
		kernel->start = task->told.miscounted ? now_ns() : emu_max(announcement->time, 1);
	kernels_play(communicator);
	return true;
}

void kernels_free(struct communicator *communicator)
{
	struct kernels *kernels = &communicator->kernels;

	emu_list_for_each(struct kernel, kernel, &kernels->list, node)
		retire(kernel);
	if (kernels->last_plan)
		plan_put(&kernels->last_plan->loaded);
}
