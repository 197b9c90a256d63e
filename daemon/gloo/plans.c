// SPDX-License-Identifier: MIT
#include "daemon/gloo/plans.h"

#define MAX_BYTES ((size_t)32 << 20)

struct plans {
	struct engine *engine;
	struct emu_list list; /* least recently used first */
	uint32_t count;
	size_t bytes;
	bool id_used[ENGINE_MAX_SCHEDULES];
};

struct plans *plans_create(struct engine *engine)
{
	struct plans *plans = calloc(1, sizeof(*plans));

	if (plans) {
		plans->engine = engine;
		emu_list_init(&plans->list);
	}
	return plans;
}

void plan_put(struct loaded_plan *plan)
{
	if (--plan->users)
		return;
	emu_plan_free(&plan->plan);
	free(plan);
}

static void evict_until(struct plans *plans, uint32_t count, size_t bytes)
{
	emu_list_for_each(struct loaded_plan, plan, &plans->list, node) {
		if (plans->count <= count && plans->bytes <= bytes)
			return;
		plans->engine->ops->unload(plans->engine, plan->id);
		plans->id_used[plan->id] = false;
		plans->count--;
		plans->bytes -= plan->bytes;
		emu_list_remove(&plan->node);
		plan_put(plan);
	}
}

void plans_destroy(struct plans *plans)
{
	if (plans)
		evict_until(plans, 0, 0);
	free(plans);
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15;
	return digest ^ digest >> 32;
}

static uint64_t digest_of(const struct emu_situation *situation)
{
	const struct emu_link_settings *link = &situation->link->settings;
	uint64_t digest = mix(mix(1, situation->host_ns), situation->gap_ns);

	digest = mix(mix(mix(digest, link->rate_bits_per_s), link->latency_ns), link->burst_bytes);
	for (uint32_t rank = 0; situation->paths && rank < situation->op.ranks; rank++)
		digest = mix(mix(digest, situation->paths[rank].rate_bits_per_s),
			     situation->paths[rank].latency_ns);
	for (uint32_t rank = 0; situation->lags && rank < situation->op.ranks; rank++)
		digest = mix(digest, situation->lags[rank]);
	for (size_t i = 0; i < situation->nr_leftovers; i++) {
		const struct emu_leftover *leftover = &situation->leftovers[i];

		digest = mix(mix(digest, (uint64_t)leftover->from << 32 | leftover->to),
			     leftover->bytes);
	}
	return digest;
}

static struct loaded_plan *find(struct plans *plans, const struct emu_op *op, uint64_t digest)
{
	for (struct emu_list *node = plans->list.prev; node != &plans->list; node = node->prev) {
		struct loaded_plan *plan = emu_container_of(node, struct loaded_plan, node);

		if (plan->digest == digest && !memcmp(&plan->op, op, sizeof(*op)))
			return plan;
	}
	return NULL;
}

/* The engine has a copy of the steps. */
static size_t footprint(const struct emu_plan *plan)
{
	return 2 * sizeof(struct emu_step) * plan->schedule.nr_steps +
	       sizeof(int64_t) * (plan->outcome.lags ? plan->schedule.nr_peers : 0) +
	       sizeof(struct emu_leftover) * plan->outcome.nr_leftovers;
}

static int load(struct plans *plans, struct loaded_plan *plan)
{
	int err;

	evict_until(plans, ENGINE_MAX_SCHEDULES - 1, MAX_BYTES);
	while (plans->id_used[plan->id])
		plan->id++;
	err = plans->engine->ops->load(plans->engine, plan->id, &plan->plan.schedule);
	if (err)
		return err;
	plan->bytes = footprint(&plan->plan);
	plans->id_used[plan->id] = true;
	plans->count++;
	plans->bytes += plan->bytes;
	return 0;
}

int plans_get(struct plans *plans, const struct emu_situation *situation, struct loaded_plan **plan)
{
	uint64_t digest = digest_of(situation);
	struct loaded_plan *found = find(plans, &situation->op, digest);
	int err;

	if (found) {
		emu_list_remove(&found->node);
	} else {
		found = malloc(sizeof(*found));
		if (!found)
			return -ENOMEM;
		*found = (struct loaded_plan){ .users = 1, .op = situation->op, .digest = digest };
		err = emu_gloo_plan(situation, &found->plan);
		if (!err)
			err = load(plans, found);
		if (err) {
			plan_put(found);
			return err;
		}
	}
	emu_list_append(&plans->list, &found->node);
	found->users++;
	*plan = found;
	return 0;
}
