// SPDX-License-Identifier: MIT
#include "daemon/gloo/operation_private.h"

#include <inttypes.h>

#include "daemon/gloo/group.h"
#include "daemon/step_limit.h"
#include "libemu/gloo/algorithm.h"
#include "libemu/gloo/wire.h"
#include "daemon/conditions.h"

static void retire(struct operations *operations, struct operation *operation)
{
	struct op_record *record = &operation->record;

	/* The job may wait for a send or receive long after it was done, or never. */
	if (emu_op_paired(&record->call.op) && record->stats.complete)
		record->end = emu_min(record->end ? record->end : EMU_NEVER, record->stats.end);
	if (operation->recorded)
		record_op(operations->daemon->recorder, record);
	emu_list_remove(&operation->node);
	if (operation->plan)
		plan_put(&operation->plan->loaded);
	else
		operations->held--;
	free(operation);
}

static void run_finished(struct run *run, const struct emu_run_stats *stats)
{
	struct operation *operation = emu_container_of(run, struct operation, run);
	struct operations *operations = operation->operations;
	const struct emu_link_model *link = &operations->daemon->link;
	const struct emu_op *op = &operation->record.call.op;

	if (!emu_op_paired(op) && !operation->record.dictated)
		pipeline_crowded(operations->seat->pipeline, op, operation->record.placement,
				 stats->sent);
	peer_host_learn(&operations->host, stats);
	operations->receives -= op->kind == EMU_OP_RECV;
	operation->record.stats = *stats;
	/* Behind a NIC, the engine is done with a frame when it has written it. */
	if (operations->daemon->engine->mode == EMU_MODE_PACKET && op->kind == EMU_OP_RECV)
		operation->record.stats.end +=
			link->settings.latency_ns + emu_link_time(link, stats->received);
	operation->in_engine = false;
	if (operation->record.end)
		retire(operations, operation);
}

struct operations *operations_create(struct seat *seat)
{
	struct daemon *daemon = seat->daemon;
	struct operations *operations = calloc(1, sizeof(*operations));

	if (!operations)
		return NULL;
	operations->daemon = daemon;
	operations->seat = seat;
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

static int dictate(const struct group *group, struct operation *operation)
{
	struct op_record *record = &operation->record;
	const struct emu_call *call = &record->call;
	int err = route_time(group, &call->op, (struct emu_method){}, &record->dictation);

	if (err || emu_is_for_ever(call->lag))
		return err;
	record->dictated = true;
	operation->finish = route_reserve(group, &record->dictation, call->start + call->lag);
	record->planned = emu_max(operation->finish - call->start, 1);
	return 0;
}

static int plan(struct operations *operations, struct group *group, struct operation *operation)
{
	struct op_record *record = &operation->record;
	const struct emu_op *op = &record->call.op;
	struct emu_situation situation;
	struct route route;
	int err;

	record->call.arrival =
		conditions_arrive(group, op, record->call.issue ?: record->call.start);
	err = route_find(group, op, (struct emu_method){},
			 route_is_dictated(group, op, (struct emu_method){}), &route);
	if (err)
		return err;
	record->placement = route.placement;
	record->call.share = route.config.share;
	emu_pace_start(operations->pace, &record->call, &situation);
	situation.link = &route.link;
	situation.packets = operations->daemon->engine->mode == EMU_MODE_PACKET;
	/* A receive that was answered more quickly could overtake an earlier one. */
	if (!operations->receives)
		operations->host_ns = operations->host.delay_ns;
	situation.host_ns = operations->host_ns;
	situation.send_buffer = operations->host.send_buffer;
	err = gloo_plan_get(operations->daemon->plans, &situation, &route, &operation->plan);
	if (err)
		return err;
	record->host_delay = situation.host_ns;
	if (route.dictated)
		return dictate(group, operation);
	if (operation->plan->plan.kind != EMU_PLAN_IN_STEP && operation->plan->plan.outcome.end_ns)
		record->planned = emu_max(record->call.origin - record->call.start +
						  operation->plan->plan.outcome.end_ns,
					  0);
	return 0;
}

static void fail_to_play(struct operations *operations, const struct emu_op *op, int err)
{
	daemon_fail(operations->daemon, "cannot play %s of %" PRIu64 " bytes on %u ranks: %s",
		    emu_op_name(op->kind), op->bytes, op->ranks,
		    op->bytes > EMU_MAX_LENGTH ? TOO_LARGE :
		    err == -E2BIG	       ? TOO_MANY_MESSAGES :
						 daemon_explain(operations->daemon, err));
}

static void start(struct operations *operations, struct operation *operation)
{
	struct group *group = group_of(operation);
	const struct emu_op op = operation->record.call.op;
	int err = plan(operations, group, operation);

	if (err || !gloo_group_reserve(group, &op, &operation->plan->plan.schedule)) {
		operations->held -= operation->plan != NULL;
		operation->recorded = false;
		retire(operations, operation);
		if (err)
			fail_to_play(operations, &op, err);
		return;
	}
	operations->held--;
	operations->receives += op.kind == EMU_OP_RECV;
	operation->in_engine = true;
	err = run_start(operations->daemon, &operation->run, group, &operation->plan->loaded,
			(struct emu_start){ .key = emu_gloo_slot(op.kind, operation->tag),
					    .time = operation->record.call.start,
					    .origin = operation->record.call.origin,
					    .finish = operation->finish });
	if (err)
		fail_to_play(operations, &op, err);
}

static bool is_due(const struct operations *operations, struct operation *operation)
{
	struct emu_call *call = &operation->record.call;

	if (real_peer_of(operation))
		return call->posted;
	call->posted = pipeline_peer_posts(operations->seat->pipeline, operation->ticket);
	return call->posted != EMU_NEVER;
}

/* Starting one can retire any that has been started, but none that is held. */
static struct operation *first_due(const struct operations *operations)
{
	emu_list_for_each(struct operation, operation, &operations->list, node)
		if (!operation->plan && is_due(operations, operation))
			return operation;
	return NULL;
}

void operations_resume(struct operations *operations)
{
	for (struct operation *operation; operations->held && (operation = first_due(operations));)
		start(operations, operation);
}

/* Two real ranks each have a played transfer, which begins when the other has posted its own. */
static void match(struct operation *operation, struct operations *others)
{
	struct emu_call *call = &operation->record.call;

	emu_list_for_each(struct operation, other, &others->list, node) {
		struct emu_call *half = &other->record.call;

		if (other->plan || half->posted || half->op.kind == call->op.kind ||
		    other->tag != operation->tag || half->op.ranks != call->op.ranks ||
		    real_peer_of(other) != operation->operations->seat)
			continue;
		half->posted = call->start;
		call->posted = half->start;
		operations_resume(others);
		return;
	}
}

static void post(struct operations *operations, const struct group *group,
		 struct operation *operation, bool floating)
{
	const struct emu_call *call = &operation->record.call;
	const struct posting posting = { group, &call->op, floating, call->start,
					 operations->host.delay_ns };
	struct seat *peer = real_peer_of(operation);

	operation->ticket = pipeline_post(operations->seat->pipeline, &posting);
	if (peer)
		match(operation, peer->operations);
	if (operations->held == 1 && is_due(operations, operation))
		start(operations, operation);
	else
		operations_resume(operations);
}

void operations_start(struct operations *operations, struct group *group,
		      const struct announcement *announcement)
{
	const struct emu_op *op = &announcement->op;
	bool valid = emu_gloo_op_valid(op) && op->ranks == group->size && op->rank == group->rank;
	struct operation *operation;

	if (valid && !group_check_members(group, op))
		return;
	operation = valid ? calloc(1, sizeof(*operation)) : NULL;
	if (!operation) {
		fail_to_play(operations, op, valid ? -ENOMEM : -EINVAL);
		return;
	}
	*operation = (struct operation){
		.operations = operations,
		.run.finished = run_finished,
		.record.call = { *op, group->number, group->members, announcement->since,
				 announcement->time,
				 .delay = pipeline_lag(operations->seat->pipeline, group, op) },
		.tag = announcement->tag,
		.id = announcement->id,
		.pid = group->pid,
		.alias = group->alias,
		.recorded = seat_is_recorded(operations->seat),
	};
	emu_list_append(&operations->list, &operation->node);
	operations->held++;
	if (emu_op_paired(op))
		post(operations, group, operation, announcement->floating);
	else
		start(operations, operation);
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
			mark_fault(daemon, "%s in group %u ended with an error",
				   emu_op_name(record->call.op.kind), group->number);
		/* One that is held has been dropped without a wait. */
		if (operation->abandoned || !operation->plan)
			return;
		pipeline_awaited(operations->seat->pipeline, operation->ticket, announcement->since,
				 announcement->time);
		record->end = announcement->time;
		record->cpu = announcement->cpu;
		record->invented = announcement->invented < INVENTIONS ? announcement->invented : 0;
		if (emu_pace_end(operations->pace, &record->call, &operation->plan->plan,
				 record->end))
			daemon_fail(daemon, "cannot follow the peers: %s", strerror(ENOMEM));
		if (operation->recorded)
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

void operations_sweep(struct operations *operations)
{
	emu_list_for_each(struct operation, operation, &operations->list, node)
		if (!group_of(operation))
			retire(operations, operation);
}
