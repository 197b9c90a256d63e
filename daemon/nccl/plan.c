// SPDX-License-Identifier: MIT
#include "daemon/nccl/plan.h"

static uint64_t digest_of(const struct emu_nccl_situation *situation)
{
	const int64_t numbers[] = { situation->nr_sockets, situation->thinned, situation->host_ns,
				    situation->detour_bits_per_s, situation->detour_ns };
	uint64_t digest = digest_bytes(EMU_NCCL, numbers, sizeof(numbers));

	digest = digest_bytes(digest, &situation->lags, sizeof(situation->lags));
	for (size_t i = 0; i < situation->nr_parts; i++) {
		const struct emu_nccl_part *part = &situation->parts[i];

		digest = digest_bytes(digest, part, offsetof(struct emu_nccl_part, connections));
		digest = digest_bytes(digest, part->connections,
				      part->nr_connections * sizeof(*part->connections));
	}
	return digest;
}

static int make(struct loaded_plan *loaded, const void *situation)
{
	struct emu_nccl_plan *plan = &((struct nccl_plan *)loaded)->plan;
	int err = emu_nccl_plan(situation, plan);

	loaded->schedule = &plan->schedule;
	return err;
}

static void unmake(struct loaded_plan *loaded)
{
	emu_nccl_plan_free(&((struct nccl_plan *)loaded)->plan);
}

int nccl_plan_get(struct plans *plans, const struct emu_nccl_situation *situation,
		  const struct route *route, struct nccl_plan **plan)
{
	static const struct plan_maker maker = { sizeof(**plan), make, unmake };
	struct loaded_plan *loaded;
	int err = plans_get(plans, &maker, situation, digest_of(situation), route, &loaded);

	*plan = (struct nccl_plan *)loaded;
	return err;
}
