// SPDX-License-Identifier: MIT
/* What Gloo's operations wait for. */
#include <inttypes.h>

#include "daemon/gloo/operation_private.h"
#include "libemu/gloo/wire.h"

static void describe(struct operations *operations, const struct operation *operation, int64_t now,
		     struct operation_status *status)
{
	static const char *const deeds[] = {
		[EMU_GLOO_DATA] = "send its data to",
		[EMU_GLOO_SEND_READY] = "post a send to",
		[EMU_GLOO_RECV_READY] = "post a receive from",
	};
	const struct group *group = group_of(operation);
	struct engine *engine = operations->daemon->engine;
	const struct emu_call *call = &operation->record.call;
	size_t room = sizeof(status->cause);
	struct emu_run_state state;

	*status = (struct operation_status){ call->op, call->group, now - call->start, "" };
	if (!operation->plan && real_peer_of(operation))
		snprintf(status->cause, room, "real rank %u to post its half",
			 real_peer_of(operation)->rank);
	else if (!operation->plan)
		snprintf(status->cause, room, "another stage, which waits for the real one");
	else if (run_query(operations->daemon, &operation->run, group, &state))
		snprintf(status->cause, room, "the real rank to return; its peers are done");
	else if (group->reserved)
		snprintf(status->cause, room, "Gloo to connect to %u more peers", group->reserved);
	else if (state.awaits_real_rank && operation->moves)
		snprintf(status->cause, room, "this host, with %" PRId64 " frames to go",
			 state.frames_left);
	else if (state.awaits_real_rank && engine->mode == EMU_MODE_PACKET)
		snprintf(status->cause, room,
			 "the real rank to %s rank %u, or the virtual NIC to deliver that",
			 deeds[state.type], group->members[state.peer]);
	else if (state.awaits_real_rank)
		snprintf(status->cause, room, "the real rank to %s rank %u; is process %d stopped?",
			 deeds[state.type], group->members[state.peer], group->pid);
	else if (status->age_ns < call->lag)
		blame_lag(status, call->lag);
	else
		snprintf(status->cause, room, "the modelled link, with %" PRId64 " frames to go",
			 state.frames_left);
}

/* The engine's events retire only the others, so this one outlives a query. */
static struct operation *next_running(const struct operations *operations,
				      const struct operation *after)
{
	for (struct emu_list *node = after ? after->node.next : operations->list.next;
	     node != &operations->list; node = node->next) {
		struct operation *operation = emu_container_of(node, struct operation, node);

		if (!operation->abandoned && !operation->record.end &&
		    (operation->in_engine || !operation->plan ||
		     !emu_op_paired(&operation->record.call.op)))
			return operation;
	}
	return NULL;
}

size_t operations_list(struct operations *operations, struct operation_status *list, size_t room)
{
	const struct operation *operation = NULL;
	int64_t now = now_ns();
	size_t count = 0;

	while (count < room && (operation = next_running(operations, operation)))
		describe(operations, operation, now, &list[count++]);
	return count;
}

/* A ring of very many ranks awaits the real one most of the time, and is only slow. */
static void follow(struct operations *operations, struct operation *operation)
{
	struct emu_run_state state;

	if (!operation->in_engine ||
	    run_query(operations->daemon, &operation->run, group_of(operation), &state))
		return;
	operation->moves = state.frames_left < operation->frames_left;
	operation->frames_left = state.frames_left;
}

bool operations_check(struct operations *operations, int64_t now, int64_t patience)
{
	struct operation *oldest = next_running(operations, NULL);
	struct operation_status status;

	if (oldest && now - oldest->record.call.start >= patience / 2)
		follow(operations, oldest);
	if (oldest && (now - oldest->record.call.start) >> oldest->warnings >= patience) {
		if (oldest->warnings++ && !oldest->plan && !real_peer_of(oldest)) {
			pipeline_stuck(operations->seat->pipeline, group_of(oldest),
				       &oldest->record.call.op);
			operations_resume(operations);
			return true;
		}
		describe(operations, oldest, now, &status);
		say_status(operations->daemon, &status);
	}
	return oldest;
}
