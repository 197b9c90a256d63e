// SPDX-License-Identifier: MIT
#include "daemon/gloo/plan.h"

static uint64_t digest_of(const struct emu_situation *situation)
{
	uint64_t digest = digest_bytes(EMU_GLOO, &situation->op, sizeof(situation->op));
	uint32_t ranks = situation->op.ranks;

	digest = digest_number(digest_number(digest, situation->host_ns), situation->gap_ns);
	if (situation->paths)
		digest = digest_bytes(digest, situation->paths, ranks * sizeof(*situation->paths));
	if (situation->lags)
		digest = digest_bytes(digest, situation->lags, ranks * sizeof(*situation->lags));
	return digest_bytes(digest, situation->leftovers,
			    situation->nr_leftovers * sizeof(*situation->leftovers));
}

static int make(struct loaded_plan *loaded, const void *situation)
{
	struct emu_plan *plan = &((struct gloo_plan *)loaded)->plan;
	int err = emu_gloo_plan(situation, plan);

	loaded->schedule = &plan->schedule;
	loaded->bytes = sizeof(int64_t) * (plan->outcome.lags ? plan->schedule.nr_peers : 0) +
			sizeof(struct emu_leftover) * plan->outcome.nr_leftovers;
	return err;
}

static void unmake(struct loaded_plan *loaded)
{
	emu_plan_free(&((struct gloo_plan *)loaded)->plan);
}

int gloo_plan_get(struct plans *plans, const struct emu_situation *situation,
		  const struct route *route, struct gloo_plan **plan)
{
	static const struct plan_maker maker = { sizeof(**plan), make, unmake };
	struct loaded_plan *loaded;
	int err = plans_get(plans, &maker, situation, digest_of(situation), route, &loaded);

	*plan = (struct gloo_plan *)loaded;
	return err;
}
