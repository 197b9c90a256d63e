// SPDX-License-Identifier: MIT
#include "daemon/gloo/plan.h"

static uint64_t digest_of(const struct emu_situation *situation)
{
	uint64_t digest = digest_bytes(EMU_GLOO, &situation->op, sizeof(situation->op));
	uint32_t ranks = situation->op.ranks;

	digest = digest_number(digest_number(digest, situation->host_ns), situation->gap_ns);
	digest = digest_link(digest, &situation->link->settings);
	if (situation->paths)
		digest = digest_bytes(digest, situation->paths, ranks * sizeof(*situation->paths));
	if (situation->lags)
		digest = digest_bytes(digest, situation->lags, ranks * sizeof(*situation->lags));
	return digest_bytes(digest, situation->leftovers,
			    situation->nr_leftovers * sizeof(*situation->leftovers));
}

static void destroy(struct loaded_plan *loaded)
{
	struct gloo_plan *plan = emu_container_of(loaded, struct gloo_plan, loaded);

	emu_plan_free(&plan->plan);
	free(plan);
}

static size_t outcome_bytes(const struct emu_plan *plan)
{
	return sizeof(int64_t) * (plan->outcome.lags ? plan->schedule.nr_peers : 0) +
	       sizeof(struct emu_leftover) * plan->outcome.nr_leftovers;
}

int gloo_plan_get(struct plans *plans, const struct emu_situation *situation,
		  struct gloo_plan **plan)
{
	uint64_t digest = digest_of(situation);
	struct loaded_plan *found = plans_get(plans, digest);
	struct gloo_plan *new;
	int err;

	if (found) {
		*plan = emu_container_of(found, struct gloo_plan, loaded);
		return 0;
	}
	new = malloc(sizeof(*new));
	err = new ? emu_gloo_plan(situation, &new->plan) : -ENOMEM;
	if (err) {
		free(new);
		return err;
	}
	new->loaded = (struct loaded_plan){ .digest = digest,
					    .bytes = outcome_bytes(&new->plan),
					    .destroy = destroy };
	err = plans_add(plans, &new->loaded, &new->plan.schedule);
	*plan = err ? NULL : new;
	return err;
}
