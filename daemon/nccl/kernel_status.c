// SPDX-License-Identifier: MIT
/* What a communicator's kernel waits for. */
#include <inttypes.h>

#include "daemon/nccl/communicator.h"

/* The engine's events retire only those that have ended, so this one outlives a query. */
static struct kernel *running(const struct communicator *communicator)
{
	emu_list_for_each(struct kernel, kernel, &communicator->kernels.list, node)
		if (kernel->start && kernel->ended < kernel->nr_tasks)
			return kernel;
	return NULL;
}

/* False if the engine is through with it, or has yet to begin. */
static bool query(struct kernel *kernel, struct emu_run_state *state)
{
	struct communicator *communicator = kernel->communicator;

	for (size_t i = 0; i < kernel->nr_runs; i++)
		if (kernel->runs[i].in_engine &&
		    !run_query(communicator->daemon, &kernel->runs[i].run, &communicator->base,
			       state))
			return true;
	return false;
}

bool kernels_queued(const struct communicator *communicator)
{
	return !emu_list_empty(&communicator->kernels.list);
}

bool kernels_await_nccl(struct communicator *communicator)
{
	struct kernel *kernel = running(communicator);
	struct emu_run_state state;

	/* Behind a NIC, a message can take any time to come: the link may be slow, or lose it. */
	if (!kernel || (kernel->runs && communicator->daemon->engine->mode == EMU_MODE_PACKET))
		return false;
	/* With a dead peer, how long it takes to give up is the job's affair. */
	if (communicator->base.doomed)
		return false;
	if (!query(kernel, &state))
		return true;
	communicator->progress += state.frames_left != communicator->kernels.frames_left;
	communicator->kernels.frames_left = state.frames_left;
	return state.awaits_real_rank;
}

bool kernels_status(struct communicator *communicator, struct operation_status *status)
{
	const struct connections *connections = &communicator->connections;
	struct kernel *kernel = running(communicator);
	size_t room = sizeof(status->cause);
	int64_t now = now_ns();
	struct emu_run_state state;

	if (!kernel)
		return false;
	*status = (struct operation_status){ kernel->tasks->told.op, communicator->base.number,
					     now - kernel->start, "" };
	if (kernels_held(communicator))
		snprintf(status->cause, room, "another stage, which waits for the real one");
	else if (!kernel->runs)
		snprintf(status->cause, room, "NCCL to announce the sockets of %zu of its tasks",
			 kernel->nr_tasks - kernel->whole);
	else if (!query(kernel, &state))
		snprintf(status->cause, room, "the real rank's kernel to end; its peers are done");
	else if (state.awaits_real_rank && state.peer < connections->count)
		snprintf(status->cause, room, "the real rank's message to rank %u on socket %u",
			 communicator->base.members[connections->all[state.peer].peer], state.peer);
	else if (now < kernel->origin)
		blame_lag(status, kernel->origin - kernel->start);
	else
		snprintf(status->cause, room, "the modelled link, with %" PRId64 " frames to go",
			 state.frames_left);
	return true;
}

void kernels_describe(struct communicator *communicator, struct buffer *text)
{
	struct operation_status status;

	if (kernels_status(communicator, &status))
		buffer_printf(text, "; %s awaits %s", emu_op_name(status.op.kind), status.cause);
	else if (kernels_queued(communicator))
		buffer_printf(text, "; a kernel awaits its turn on the GPU");
}
