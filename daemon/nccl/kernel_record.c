// SPDX-License-Identifier: MIT
/* A kernel's tasks, as the operations of the record. */
#include "daemon/nccl/communicator.h"
#include "daemon/recorder.h"
#include "daemon/step_limit.h"

/* NCCL runs these as a send to or a receive from each peer, and they are recorded as what they
 * were. */
bool kernel_merge(const struct kernel *kernel, struct emu_op *op)
{
	uint64_t count[2] = {}, bytes[2] = {}, peers;

	*op = kernel->tasks->told.op;
	peers = op->ranks - 1;
	for (size_t i = 0; i < kernel->nr_tasks; i++) {
		const struct emu_op *task = &kernel->tasks[i].told.op;

		if (!emu_op_paired(task) || kernel->tasks[i].ticket.step)
			return false;
		count[task->kind == EMU_OP_SEND]++;
		bytes[task->kind == EMU_OP_SEND] += task->bytes;
	}
	if (peers < 2 || count[0] > peers || count[1] > peers ||
	    (count[0] < peers && count[1] < peers))
		return false;
	op->kind = !count[0] ? EMU_OP_SCATTER : !count[1] ? EMU_OP_GATHER : EMU_OP_ALL_TO_ALL;
	op->root = op->kind == EMU_OP_ALL_TO_ALL ? 0 : op->rank;
	op->bytes = (bytes[0] > bytes[1] ? bytes[0] : bytes[1]) / peers * op->ranks;
	return true;
}

static enum invention invention_of(const struct communicator *communicator, const struct emu_op *op)
{
	const uint32_t *invented = communicator->kernels.invented;

	if (op->kind == EMU_OP_BROADCAST)
		return op->root != op->rank ? invented[op->kind] : INVENTED_NOTHING;
	if (op->kind == EMU_OP_RECV || op->kind == EMU_OP_GATHER || op->kind == EMU_OP_ALL_TO_ALL)
		return invented[EMU_OP_RECV];
	return invented[op->kind];
}

/* Thinned sockets never stall, but the proxy thread may not keep up with their messages. */
static int64_t stall_of(const struct kernel *kernel)
{
	int64_t overrun = kernel->end - emu_max(kernel->origin + kernel->planned, kernel->start) -
			  kernel->stats.late_ns;

	if (!kernel->communicator->library.welcome.rank_thins)
		return kernel->stats.stall_ns;
	return emu_max(kernel->stats.stall_ns, overrun);
}

/* The engine measures a kernel as a whole, so each operation gets its @share of that. */
static void record_task(const struct kernel *kernel, const struct nccl_task *task, int64_t end,
			double share)
{
	const struct communicator *communicator = kernel->communicator;
	struct daemon *daemon = communicator->daemon;
	int64_t lag = kernel->runs ? kernel->origin - kernel->start : 0;
	struct op_record record = {
		.call = { .op = task->op,
			  .group = communicator->base.number,
			  .issue = emu_min(kernel->issue, kernel->start),
			  .start = kernel->start,
			  .lag = lag },
		.stats = { .sent = (int64_t)(share * kernel->stats.sent),
			   .received = (int64_t)(share * kernel->stats.received),
			   .late_ns = (int64_t)(share * kernel->stats.late_ns),
			   .stall_ns = (int64_t)(share * stall_of(kernel)) },
		.end = end,
		.planned = emu_max(lag + kernel->planned, 0),
		.placement = kernel->placement,
		.host_delay = kernel->host_ns,
		.cpu = kernel->cpu,
		.invented = invention_of(communicator, &task->op),
		.task = task,
		.dictated = kernel->finish != 0,
		.dictation = kernel->dictation,
	};

	record.dictation.rank_ns = (int64_t)(share * kernel->dictation.rank_ns);
	record.dictation.link_ns = (int64_t)(share * kernel->dictation.link_ns);
	record_op(daemon->recorder, &record);
	if (end)
		step_limit_saw_op(daemon->step_limit, &task->op, communicator->base.number);
}

static void record_tasks(const struct kernel *kernel)
{
	struct nccl_task merged = kernel->tasks->told;
	double bytes = 0;

	if (kernel_merge(kernel, &merged.op)) {
		record_task(kernel, &merged, kernel->ended == kernel->nr_tasks ? kernel->end : 0,
			    1);
		return;
	}
	for (size_t i = 0; i < kernel->nr_tasks; i++)
		bytes += kernel->tasks[i].told.op.bytes + 1.0;
	for (size_t i = 0; i < kernel->nr_tasks; i++) {
		const struct task *task = &kernel->tasks[i];

		record_task(kernel, &task->told, task->ended >= task->told.channels ? task->end : 0,
			    (task->told.op.bytes + 1.0) / bytes);
	}
}

void kernel_record(const struct kernel *kernel)
{
	struct recorder *recorder = kernel->communicator->daemon->recorder;
	int64_t messages = 0;

	if (!kernel->start)
		return;
	record_tasks(kernel);
	if (kernel->ended < kernel->nr_tasks || !kernel->runs || !kernel->stats.complete)
		return;
	for (size_t i = 0; i < kernel->nr_runs; i++) {
		const struct emu_schedule *schedule = &kernel->runs[i].plan->plan.schedule;

		for (uint32_t k = 0; k < schedule->nr_inputs; k++)
			messages += schedule->inputs[k].count;
	}
	record_kernel(recorder, kernel->start, kernel->end, messages,
		      kernel->stats.sent - kernel->planned_sent);
}
