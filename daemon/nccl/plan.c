// SPDX-License-Identifier: MIT
#include "daemon/nccl/plan.h"

static uint64_t digest_of(const struct emu_nccl_situation *situation)
{
	const int64_t numbers[] = { situation->nr_sockets, situation->thinned, situation->host_ns,
				    situation->detour_bits_per_s, situation->detour_ns };
	uint64_t digest = digest_bytes(EMU_NCCL, numbers, sizeof(numbers));

	digest = digest_link(digest, &situation->link->settings);
	digest = digest_bytes(digest, &situation->lags, sizeof(situation->lags));
	for (size_t i = 0; i < situation->nr_parts; i++) {
		const struct emu_nccl_part *part = &situation->parts[i];

		digest = digest_bytes(digest, part, offsetof(struct emu_nccl_part, connections));
		digest = digest_bytes(digest, part->connections,
				      part->nr_connections * sizeof(*part->connections));
	}
	return digest;
}

static void destroy(struct loaded_plan *loaded)
{
	struct nccl_plan *plan = emu_container_of(loaded, struct nccl_plan, loaded);

	emu_nccl_plan_free(&plan->plan);
	free(plan);
}

int nccl_plan_get(struct plans *plans, const struct emu_nccl_situation *situation,
		  struct nccl_plan **plan)
{
	const struct loaded_plan fresh = { .digest = digest_of(situation), .destroy = destroy };
	struct loaded_plan *found = plans_get(plans, fresh.digest);
	int err;

	*plan = found ? emu_container_of(found, struct nccl_plan, loaded) : malloc(sizeof(**plan));
	if (found || !*plan)
		return found ? 0 : -ENOMEM;
	(*plan)->loaded = fresh;
	err = emu_nccl_plan(situation, &(*plan)->plan);
	if (err)
		free(*plan);
	else
		err = plans_add(plans, &(*plan)->loaded, &(*plan)->plan.schedule);
	if (err)
		*plan = NULL;
	return err;
}
