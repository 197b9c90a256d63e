// SPDX-License-Identifier: MIT
#include "daemon/gloo/operation.h"

#include <inttypes.h>

#include "daemon/gloo/plan.h"
#include "daemon/peer_host.h"
#include "daemon/recorder.h"
#include "daemon/step_limit.h"
#include "libemu/gloo/algorithm.h"
#include "libemu/gloo/wire.h"

/* It is over when the real rank has returned and its last frame has left the link, in any order. */
struct operation {
	struct emu_list node;
	struct operations *operations;
	struct run run;
	struct op_record record;
	struct gloo_plan *plan;
	uint64_t id; /* the shim's */
	int pid;
	uint32_t alias; /* of its group */
	bool in_engine;
	bool abandoned; /* Gloo threw an exception */
	bool recorded;	/* it began before the run was over */
	int warnings;
};

struct operations {
	struct daemon *daemon;
	struct emu_list list; /* oldest first */
	struct emu_pace *pace;
	struct peer_host host;
	uint64_t receives; /* in the engine */
	int64_t host_ns;   /* what plans are made with */
};

static void retire(struct operations *operations, struct operation *operation)
{
	struct op_record *record = &operation->record;

	/* The job may wait for a send or receive long after it was done, or never. */
	if (emu_op_paired(&record->call.op) && record->stats.complete)
		record->end = emu_min(record->end ? record->end : EMU_NEVER, record->stats.end);
	if (operation->recorded)
		record_op(operations->daemon->recorder, record);
	emu_list_remove(&operation->node);
	plan_put(&operation->plan->loaded);
	free(operation);
}

static void run_finished(struct run *run, const struct emu_run_stats *stats)
{
	struct operation *operation = emu_container_of(run, struct operation, run);
	struct operations *operations = operation->operations;
	const struct emu_link_model *link = &operations->daemon->link;

	peer_host_learn(&operations->host, stats);
	operations->receives -= operation->record.call.op.kind == EMU_OP_RECV;
	operation->record.stats = *stats;
	/* Behind a NIC, the engine is done with a frame when it has written it. */
	if (operations->daemon->engine->mode == EMU_MODE_PACKET &&
	    operation->record.call.op.kind == EMU_OP_RECV)
		operation->record.stats.end +=
			link->settings.latency_ns + emu_link_time(link, stats->received);
	operation->in_engine = false;
	if (operation->record.end)
		retire(operations, operation);
}

struct operations *operations_create(struct daemon *daemon)
{
	struct operations *operations = calloc(1, sizeof(*operations));

	if (!operations)
		return NULL;
	operations->daemon = daemon;
	emu_list_init(&operations->list);
	peer_host_init(&operations->host, &daemon->config);
	operations->pace = emu_pace_create(&daemon->config);
	if (!operations->pace) {
		operations_destroy(operations);
		return NULL;
	}
	return operations;
}

void operations_destroy(struct operations *operations)
{
	if (!operations)
		return;
	emu_list_for_each(struct operation, operation, &operations->list, node)
		retire(operations, operation);
	emu_pace_destroy(operations->pace);
	free(operations);
}

static int plan(struct operations *operations, struct operation *operation)
{
	struct op_record *record = &operation->record;
	struct emu_situation situation;
	int err;

	emu_pace_start(operations->pace, &record->call, &situation);
	situation.link = &operations->daemon->link;
	situation.packets = operations->daemon->engine->mode == EMU_MODE_PACKET;
	/* A receive that was answered more quickly could overtake an earlier one. */
	if (!operations->receives)
		operations->host_ns = operations->host.delay_ns;
	situation.host_ns = operations->host_ns;
	situation.send_buffer = operations->host.send_buffer;
	err = gloo_plan_get(operations->daemon->plans, &situation, &operation->plan);
	if (err)
		return err;
	record->host_delay = situation.host_ns;
	if (operation->plan->plan.kind != EMU_PLAN_IN_STEP && operation->plan->plan.outcome.end_ns)
		record->planned = emu_max(record->call.origin - record->call.start +
						  operation->plan->plan.outcome.end_ns,
					  0);
	return 0;
}

static int start(struct operations *operations, const struct group *group,
		 const struct announcement *announcement)
{
	struct operation *operation = calloc(1, sizeof(*operation));
	struct emu_start run = {
		.key = emu_gloo_slot(announcement->op.kind, announcement->tag),
		.time = announcement->time,
	};
	int err;

	if (!operation)
		return -ENOMEM;
	*operation = (struct operation){
		.operations = operations,
		.run.finished = run_finished,
		.record.call = { announcement->op, group->number, group->members,
				 announcement->since, announcement->time },
		.id = announcement->id,
		.pid = group->pid,
		.alias = group->alias,
		.in_engine = true,
		.recorded = !operations->daemon->stopping,
	};
	err = plan(operations, operation);
	if (err) {
		free(operation);
		return err;
	}
	emu_list_append(&operations->list, &operation->node);
	operations->receives += announcement->op.kind == EMU_OP_RECV;
	run.origin = operation->record.call.origin;
	return run_start(operations->daemon, &operation->run, group, &operation->plan->loaded, run);
}

void operations_start(struct operations *operations, const struct group *group,
		      const struct announcement *announcement)
{
	const struct emu_op *op = &announcement->op;
	int err = -EINVAL;

	if (emu_gloo_op_valid(op) && op->ranks == group->size && op->rank == group->rank)
		err = start(operations, group, announcement);
	if (err)
		daemon_fail(operations->daemon,
			    "cannot play %s of %" PRIu64 " bytes on %u ranks: %s",
			    emu_op_name(op->kind), op->bytes, op->ranks,
			    err == -E2BIG ? "it has too many messages" :
					    daemon_explain(operations->daemon, err));
}

void operations_end(struct operations *operations, const struct group *group,
		    const struct announcement *announcement)
{
	struct daemon *daemon = operations->daemon;

	emu_list_for_each(struct operation, operation, &operations->list, node) {
		struct op_record *record = &operation->record;

		if (operation->id != announcement->id || record->call.group != group->number)
			continue;
		operation->abandoned = announcement->type == ANNOUNCE_ABANDON;
		if (operation->abandoned)
			return;
		record->end = announcement->time;
		record->cpu = announcement->cpu;
		record->invented = announcement->invented < INVENTIONS ? announcement->invented : 0;
		if (emu_pace_end(operations->pace, &record->call, &operation->plan->plan,
				 record->end))
			daemon_fail(daemon, "cannot follow the peers: %s", strerror(ENOMEM));
		step_limit_saw_op(daemon->step_limit, &record->call.op, group->number);
		if (!operation->in_engine)
			retire(operations, operation);
		return;
	}
}

void operations_waited(struct operations *operations, int64_t end)
{
	emu_pace_waited(operations->pace, end);
}

static const struct group *group_of(const struct operations *operations,
				    const struct operation *operation)
{
	return groups_find(operations->daemon->groups, operation->pid, operation->alias);
}

void operations_sweep(struct operations *operations)
{
	emu_list_for_each(struct operation, operation, &operations->list, node)
		if (!group_of(operations, operation))
			retire(operations, operation);
}

static void describe(struct operations *operations, const struct operation *operation, int64_t now,
		     struct operation_status *status)
{
	static const char *const deeds[] = {
		[EMU_GLOO_DATA] = "send its data to",
		[EMU_GLOO_SEND_READY] = "post a send to",
		[EMU_GLOO_RECV_READY] = "post a receive from",
	};
	const struct group *group = group_of(operations, operation);
	struct engine *engine = operations->daemon->engine;
	const struct emu_call *call = &operation->record.call;
	size_t room = sizeof(status->cause);
	struct emu_run_state state;

	*status = (struct operation_status){ call->op, call->group, now - call->start, "" };
	if (run_query(operations->daemon, &operation->run, group, &state))
		snprintf(status->cause, room, "the real rank to return; its peers are done");
	else if (state.awaits_real_rank && engine->mode == EMU_MODE_PACKET)
		snprintf(status->cause, room,
			 "the real rank to %s rank %u, or the virtual NIC to deliver that",
			 deeds[state.type], group->members[state.peer]);
	else if (state.awaits_real_rank)
		snprintf(status->cause, room, "the real rank to %s rank %u; is process %d stopped?",
			 deeds[state.type], group->members[state.peer], group->pid);
	else if (status->age_ns < call->lag)
		snprintf(status->cause, room, "a peer that is %.1f s behind", call->lag / 1e9);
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
		    (operation->in_engine || !emu_op_paired(&operation->record.call.op)))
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

bool operations_check(struct operations *operations, int64_t now, int64_t patience)
{
	struct operation *oldest = next_running(operations, NULL);
	struct operation_status status;

	if (oldest && (now - oldest->record.call.start) >> oldest->warnings >= patience) {
		oldest->warnings++;
		describe(operations, oldest, now, &status);
		say_status(&status);
	}
	return oldest;
}
