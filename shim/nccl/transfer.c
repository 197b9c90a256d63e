// SPDX-License-Identifier: MIT
/*
 * A receive from a peer gives the first of these that there is:
 *  - what its batch sends to the real rank itself. That makes the batch an all-to-all or a gather,
 *    in which every peer sends this same block;
 *  - the next of its size in a recording;
 *  - a send of its batch with the same type and size;
 *  - an earlier one that is still on the shelf;
 *  - noise.
 *
 * A broadcast from a peer keeps the buffer, unless its batch has one from the real rank too. That
 * is how PyTorch gathers into a list, so the peers then send what the real rank does.
 */
#include "shim/nccl/transfer.h"

#include "shim/nccl/answer.h"
#include "shim/values/echo.h"

struct settlement {
	struct task *tasks, *end;
	enum task_role role; /* with @asked, the latest question to find_own() */
	const struct call *asked, *own;
	const struct call *delayed; /* the first of the receives that @fill covers */
	struct fill fill;
	int error;
};

/* A buffer can be read only on the stream that makes its contents. */
static bool go_together(const struct call *a, const struct call *b)
{
	return a->comm == b->comm && a->stream == b->stream && a->type == b->type;
}

/* An echo holds no more than its ticket for the shelf, so the type and size go into its tag. */
static uint64_t echo_tag(const struct call *call)
{
	return call->bytes * ncclNumTypes + call->type;
}

static struct emu_op echo_op(const struct call *call)
{
	return (struct emu_op){ .ranks = call->communicator->ranks,
				.rank = call->communicator->rank,
				.root = call->root,
				.bytes = sizeof(uint64_t) };
}

/* The real rank's send to itself, or its own broadcast. A batch has N questions with one answer. */
static const struct call *find_own(struct settlement *settlement, enum task_role role,
				   const struct call *call)
{
	if (settlement->asked && settlement->role == role && go_together(settlement->asked, call))
		return settlement->own;
	settlement->asked = call;
	settlement->role = role;
	settlement->own = NULL;
	for (const struct task *task = settlement->tasks; task < settlement->end; task++)
		if (task->role == role && is_root(&task->call) && go_together(&task->call, call))
			return settlement->own = &task->call;
	return NULL;
}

static const struct call *take_send(const struct settlement *settlement, const struct call *receive)
{
	struct emu_op op = echo_op(receive);
	struct task *best = NULL;

	for (struct task *task = settlement->tasks; task < settlement->end; task++) {
		const struct call *send = &task->call;

		if (task->role != TASK_SEND || task->matched || is_root(send) ||
		    send->bytes != receive->bytes || !go_together(send, receive))
			continue;
		if (!best || echo_is_better(&op, send->root, best->call.root))
			best = task;
	}
	if (!best)
		return NULL;
	best->matched = true;
	return &best->call;
}

static bool fetch_earlier_send(const struct call *receive)
{
	struct emu_op op = echo_op(receive);
	struct echo *echo;
	uint64_t ticket;

	while ((echo = echo_take(receive->communicator->number, echo_tag(receive), &op))) {
		memcpy(&ticket, echo->data, sizeof(ticket));
		echo_free(echo);
		if (shelf_fetch(receive->gpu, receive->stream, ticket, receive->out,
				receive->bytes))
			return true;
	}
	return false;
}

static void launch_delayed(struct settlement *settlement)
{
	const struct call *call = settlement->delayed;

	if (call && !settlement->error)
		settlement->error = gpu_fill(call->gpu, call->stream, settlement->fill);
	settlement->delayed = NULL;
}

/* The N receives of an all-to-all usually lie end to end, and then take two launches. */
static void write_result(struct settlement *settlement, const struct call *receive,
			 const struct call *send)
{
	struct fill *fill = &settlement->fill;

	if (send && settlement->delayed && go_together(settlement->delayed, receive) &&
	    fill->from == send->in && fill->period == send->bytes && !(fill->size % send->bytes) &&
	    fill->to + fill->size == receive->out) {
		fill->size += receive->bytes;
		return;
	}
	launch_delayed(settlement);
	settlement->delayed = receive;
	*fill = call_fill(send ?: receive, send ? FILL_COPY : FILL_NOISE, receive->bytes);
	fill->to = receive->out;
}

static bool replay(struct settlement *settlement, const struct call *call)
{
	struct answer *answer =
		answer_replayed(call->kind, call->bytes, type_is_floating(call->type));

	if (!answer)
		return false;
	launch_delayed(settlement);
	settlement->delayed = call;
	settlement->fill = answer_fill(call, answer, call->bytes);
	return true;
}

static enum invention settle_receive(struct settlement *settlement, const struct call *receive)
{
	const struct call *send = find_own(settlement, TASK_SEND, receive);
	bool exact = send && send->bytes == receive->bytes;

	if (!send && replay(settlement, receive))
		return INVENTED_REPLAYED;
	if (!send)
		send = take_send(settlement, receive);
	if (!send && fetch_earlier_send(receive))
		return INVENTED_ECHO;
	write_result(settlement, receive, send);
	if (!send)
		return call_noise(receive);
	return exact ? INVENTED_NOTHING : INVENTED_ECHO;
}

static enum invention settle_broadcast(struct settlement *settlement, const struct call *broadcast)
{
	const struct call *own = find_own(settlement, TASK_BROADCAST, broadcast);

	if (!own && replay(settlement, broadcast))
		return INVENTED_REPLAYED;
	/* In place and of other sizes, these are more likely tensors that each rank has whole. */
	if (!own || (own->in == own->out && own->bytes != broadcast->bytes))
		return INVENTED_KEPT;
	write_result(settlement, broadcast, own);
	return own->bytes == broadcast->bytes ? INVENTED_NOTHING : INVENTED_ECHO;
}

/* NCCL never sees these. They go by their order, as it would take them. */
static void settle_own(struct settlement *settlement, const struct call *receive)
{
	for (struct task *task = settlement->tasks; task < settlement->end; task++) {
		if (task->role != TASK_SEND || task->matched || !is_root(&task->call) ||
		    task->call.comm != receive->comm)
			continue;
		task->matched = true;
		write_result(settlement, receive, &task->call);
		return;
	}
}

static void keep_sends(struct settlement *settlement)
{
	unsigned int kept = 0;

	for (const struct task *task = settlement->tasks; task < settlement->end; task++) {
		const struct call *send = &task->call;
		struct emu_op op;
		uint64_t ticket;

		if (task->role != TASK_SEND || task->matched ||
		    find_own(settlement, TASK_SEND, send))
			continue;
		ticket = shelf_keep(send->gpu, send->stream, send->in, send->bytes);
		if (!ticket)
			return;
		op = echo_op(send);
		echo_keep(send->communicator->number, echo_tag(send), &op, &ticket);
		if (++kept == SHELF_SLOTS)
			return;
	}
}

/* From another real rank. What would not have been replayed has not been recorded either. */
static void settle_shared(struct settlement *settlement, const struct call *call)
{
	if (call->kind == EMU_OP_SCATTER ||
	    (call->kind == EMU_OP_RECV && !find_own(settlement, TASK_SEND, call)) ||
	    (call->kind == EMU_OP_BROADCAST && !find_own(settlement, TASK_BROADCAST, call)))
		answer_came(call->kind, call->bytes, type_is_floating(call->type));
}

int transfers_settle(struct task *tasks, size_t count)
{
	struct settlement settlement = { .tasks = tasks, .end = tasks + count };

	for (const struct task *task = tasks; task < settlement.end; task++) {
		const struct call *call = &task->call;

		if (task->role == TASK_SHARE && !is_root(call))
			settle_shared(&settlement, call);
		else if (task->role == TASK_RECEIVE && is_root(call))
			settle_own(&settlement, call);
		else if (task->role == TASK_RECEIVE)
			communicator_invented(call->communicator, EMU_OP_RECV,
					      settle_receive(&settlement, call));
		else if (task->role == TASK_BROADCAST && !is_root(call))
			communicator_invented(call->communicator, EMU_OP_BROADCAST,
					      settle_broadcast(&settlement, call));
	}
	launch_delayed(&settlement);
	keep_sends(&settlement);
	return settlement.error;
}
