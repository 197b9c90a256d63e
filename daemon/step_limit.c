// SPDX-License-Identifier: MIT
#include "daemon/step_limit.h"

#include "libemu/analysis/pattern.h"
#include "shim/announce.h"

#define MAX_SET_UP 1000

struct step_limit {
	struct daemon *daemon;
	int64_t steps;
	bool has_optimizer;
	int64_t updates[ANNOUNCE_OPTIMIZERS_MAX];
	size_t leader; /* the optimiser with the most */
	int64_t updated_at[ANNOUNCE_OPTIMIZERS_MAX], last_ns;

	/* For a job without an optimiser. */
	uint64_t *signatures;
	size_t length, room, next_count, set_up;
};

struct step_limit *step_limit_create(struct daemon *daemon, int64_t steps)
{
	struct step_limit *limit = calloc(1, sizeof(*limit));

	if (limit)
		*limit = (struct step_limit){ .daemon = daemon, .steps = steps };
	return limit;
}

void step_limit_destroy(struct step_limit *limit)
{
	if (limit)
		free(limit->signatures);
	free(limit);
}

void step_limit_saw_optimizer(struct step_limit *limit)
{
	limit->has_optimizer = true;
}

void step_limit_saw_update(struct step_limit *limit, uint64_t optimizer, int64_t time)
{
	limit->has_optimizer = true;
	if (optimizer >= ANNOUNCE_OPTIMIZERS_MAX)
		return;
	if (++limit->updates[optimizer] > limit->updates[limit->leader])
		limit->leader = optimizer;
	if (optimizer == limit->leader && limit->updated_at[optimizer])
		limit->last_ns = time - limit->updated_at[optimizer];
	limit->updated_at[optimizer] = time;
	if (limit->updates[optimizer] == limit->steps)
		daemon_stop(limit->daemon, CONTROL_STEPS_DONE);
}

int64_t step_limit_count(const struct step_limit *limit, int64_t *last_ns)
{
	*last_ns = limit->last_ns;
	return limit->updates[limit->leader];
}

static bool remember(struct step_limit *limit, uint64_t signature)
{
	if (limit->length == limit->room) {
		size_t room = 2 * limit->room + 64;
		void *larger = reallocarray(limit->signatures, room, sizeof(signature));

		if (!larger)
			return false;
		limit->signatures = larger;
		limit->room = room;
	}
	limit->signatures[limit->length++] = signature;
	return true;
}

void step_limit_saw_op(struct step_limit *limit, const struct emu_op *op, uint32_t group)
{
	bool sets_up = op->kind == EMU_OP_BROADCAST || op->kind == EMU_OP_SCATTER ||
		       op->kind == EMU_OP_BARRIER;

	if (!limit->steps || limit->has_optimizer)
		return;
	/* Before it makes its optimiser, a job may hand out its model layer by layer. */
	if (sets_up && ++limit->set_up <= MAX_SET_UP)
		return;
	if (!remember(limit, emu_op_signature(op, group))) {
		daemon_fail(limit->daemon, "cannot count steps: %s", strerror(ENOMEM));
		return;
	}
	if (limit->length < limit->next_count || (int64_t)limit->length < limit->steps)
		return;
	/* Counting takes time that grows with the run, so it is done ever less often. */
	limit->next_count = limit->length + limit->length / 16;
	if ((int64_t)emu_pattern_count(limit->signatures, limit->length) >= limit->steps)
		daemon_stop(limit->daemon, CONTROL_STEPS_DONE);
}
