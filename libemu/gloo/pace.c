// SPDX-License-Identifier: MIT
#include "libemu/gloo/pace.h"
#include "libemu/stragglers.h"

/* Gaps are rounded to this part of the time that leftovers last, so that plans can be cached. */
#define GAP_RESOLUTION 32

struct emu_pace {
	const struct emu_config *config;
	int64_t *lags; /* by global rank, if @lagging */
	bool lagging;
	int64_t shift;		/* to add to them all */
	int64_t end;		/* of the operation that left them */
	int64_t caught_up;	/* a wait that ends after this has let the peers catch up */
	int64_t *posted;	/* when each peer last posted a send, and a receive */
	int64_t *situation;	/* the lags of one group */
	struct emu_path *paths; /* likewise */

	uint32_t leftover_group;
	struct emu_leftover *leftovers;
	size_t nr_leftovers;
	int64_t drain_ns;
};

static void forget(struct emu_pace *pace)
{
	pace->lagging = false;
	pace->shift = 0;
	pace->caught_up = EMU_NEVER;
	pace->nr_leftovers = 0;
}

struct emu_pace *emu_pace_create(const struct emu_config *config)
{
	struct emu_pace *pace = calloc(1, sizeof(*pace));

	if (!pace)
		return NULL;
	pace->config = config;
	pace->lags = calloc(config->world, sizeof(*pace->lags));
	pace->situation = calloc(config->world, sizeof(*pace->situation));
	pace->posted = calloc(2 * config->world, sizeof(*pace->posted));
	pace->paths = calloc(config->world, sizeof(*pace->paths));
	if (!pace->lags || !pace->situation || !pace->posted || !pace->paths) {
		emu_pace_destroy(pace);
		return NULL;
	}
	forget(pace);
	return pace;
}

void emu_pace_destroy(struct emu_pace *pace)
{
	if (!pace)
		return;
	free(pace->lags);
	free(pace->posted);
	free(pace->paths);
	free(pace->situation);
	free(pace->leftovers);
	free(pace);
}

static int64_t lag_of(const struct emu_pace *pace, uint32_t global_rank)
{
	int64_t lag = pace->lagging ? pace->lags[global_rank] : 0;
	int64_t delay = emu_config_peer_delay(pace->config, global_rank);

	return delay ? emu_max(lag, delay) : lag;
}

static void add_paths(struct emu_pace *pace, const struct emu_call *call,
		      struct emu_situation *situation)
{
	struct emu_config view = *pace->config;
	struct emu_path usual;

	view.share = call->share;
	usual = emu_fabric_path(&view, NULL);
	for (uint32_t rank = 0; rank < call->op.ranks && view.nr_peers; rank++) {
		struct emu_path *path = &pace->paths[rank];

		*path = emu_op_meets(&call->op, rank) ?
				emu_fabric_path(&view,
						emu_config_peer(&view, call->members[rank])) :
				usual;
		if (path->rate_bits_per_s != usual.rate_bits_per_s ||
		    path->latency_ns != usual.latency_ns)
			situation->paths = pace->paths;
	}
}

static void add_leftovers(const struct emu_pace *pace, const struct emu_call *call,
			  struct emu_situation *situation)
{
	int64_t gap = emu_max(call->start - pace->end, 0);
	int64_t grain = pace->drain_ns / GAP_RESOLUTION + 1;

	if (!pace->nr_leftovers || call->group != pace->leftover_group || gap >= pace->drain_ns)
		return;
	situation->leftovers = pace->leftovers;
	situation->nr_leftovers = pace->nr_leftovers;
	situation->gap_ns = (gap + grain / 2) / grain * grain;
}

/* Gloo matches messages by their order, so a peer that has caught up must not overtake itself. */
static void keep_in_order(struct emu_pace *pace, struct emu_call *call)
{
	int64_t *posted =
		&pace->posted[2 * call->members[call->op.root] + (call->op.kind == EMU_OP_SEND)];

	/* Of two posts at once, the send is the first, so the grant goes behind its payload. */
	if (call->posted)
		call->origin = call->posted + (call->op.kind == EMU_OP_SEND) +
			       emu_config_peer_delay(pace->config, call->members[call->op.root]);
	call->origin = emu_max(emu_max(call->origin, call->arrival), *posted + 1);
	if (!emu_is_for_ever(call->origin - call->start))
		*posted = call->origin;
}

void emu_pace_start(struct emu_pace *pace, struct emu_call *call, struct emu_situation *situation)
{
	enum emu_plan_kind kind = emu_gloo_plan_kind(&call->op);
	bool uneven = false;
	int64_t latest = 0;

	*situation = (struct emu_situation){ .op = call->op };
	add_paths(pace, call, situation);
	for (uint32_t rank = 0; rank < call->op.ranks && (pace->lagging || pace->config->nr_peers);
	     rank++) {
		int64_t lag = emu_op_meets(&call->op, rank) ? lag_of(pace, call->members[rank]) : 0;

		pace->situation[rank] = lag;
		latest = emu_max(latest, lag);
		uneven |= lag != 0;
	}

	if (kind == EMU_PLAN_IN_STEP) {
		/* Time spent queued behind other operations has made up for as much of the lag. */
		call->origin = emu_max(call->issue, pace->end) + latest + pace->shift;
		call->origin =
			emu_max(emu_max(call->origin, call->start) + call->delay, call->arrival);
		if (emu_op_paired(&call->op))
			keep_in_order(pace, call);
		call->lag = call->origin - call->start;
		pace->caught_up = emu_min(pace->caught_up, call->origin);
		return;
	}
	call->origin = emu_max(call->start + pace->shift + call->delay, call->arrival);
	call->lag = emu_max(latest + call->origin - call->start, 0);
	situation->lags = uneven ? pace->situation : NULL;
	if (kind == EMU_PLAN_SIMULATED)
		add_leftovers(pace, call, situation);
}

static int keep_leftovers(struct emu_pace *pace, uint32_t group, const struct emu_outcome *outcome)
{
	size_t size = outcome->nr_leftovers * sizeof(*outcome->leftovers);
	void *room;

	if (!size)
		return 0;
	room = realloc(pace->leftovers, size);
	if (!room)
		return -ENOMEM;
	pace->leftovers = memcpy(room, outcome->leftovers, size);
	pace->nr_leftovers = outcome->nr_leftovers;
	pace->leftover_group = group;
	pace->drain_ns = outcome->drain_ns;
	return 0;
}

int emu_pace_end(struct emu_pace *pace, const struct emu_call *call, const struct emu_plan *plan,
		 int64_t end)
{
	const struct emu_outcome *outcome = &plan->outcome;

	/* The job may compute meanwhile, and the peers' jobs then stay as far behind. */
	if (plan->kind == EMU_PLAN_IN_STEP && !outcome->lags)
		return 0;

	forget(pace);
	pace->end = end;
	/* The peers did not wait while the real rank copied into its socket. */
	if (plan->ends_with_send)
		pace->shift = call->origin + outcome->end_ns - end;
	if (outcome->lags) {
		pace->lagging = true;
		memset(pace->lags, 0, pace->config->world * sizeof(*pace->lags));
		for (uint32_t rank = 0; rank < call->op.ranks; rank++)
			pace->lags[call->members[rank]] = outcome->lags[rank];
	}
	return keep_leftovers(pace, call->group, outcome);
}

void emu_pace_waited(struct emu_pace *pace, int64_t end)
{
	if (end >= pace->caught_up)
		forget(pace);
}
