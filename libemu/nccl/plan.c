// SPDX-License-Identifier: MIT
#include "libemu/nccl/plan_private.h"

#include "libemu/fabric.h"

#define GRAINS 256
#define MIN_GRAIN_NS 1024

static bool run_alike(const struct emu_nccl_part *a, const struct emu_nccl_part *b)
{
	if (emu_nccl_in_step(a) || emu_nccl_in_step(b))
		return emu_nccl_in_step(a) == emu_nccl_in_step(b);
	return a->algorithm == b->algorithm &&
	       (a->algorithm != EMU_NCCL_RING ||
		emu_nccl_chain_head(&a->op) == emu_nccl_chain_head(&b->op));
}

static void plan_passages(struct emu_planner *planner)
{
	const struct emu_nccl_part *end = planner->situation->parts + planner->situation->nr_parts;
	struct emu_passage passage = { planner->situation->parts, 0 };

	for (; passage.parts < end && !planner->error; passage.parts += passage.nr_parts) {
		passage.nr_parts = 1;
		while (passage.parts + passage.nr_parts < end &&
		       run_alike(passage.parts, passage.parts + passage.nr_parts))
			passage.nr_parts++;
		planner->plan->paired = passage.parts->algorithm == EMU_NCCL_P2P;
		if (emu_nccl_in_step(passage.parts))
			emu_plan_in_step(planner, &passage);
		else if (planner->plan->paired)
			emu_plan_paired(planner, &passage);
		else
			emu_plan_relayed(planner, &passage);
	}
}

/* A power of two, so that it does not follow the lags that it rounds. */
static int64_t grain_of(const struct emu_link_model *link, const struct emu_nccl_plan *plan)
{
	int64_t span = emu_link_time(link, emu_max(plan->sent, plan->received));
	int64_t grain = MIN_GRAIN_NS;

	while (2 * grain <= (span + link->settings.latency_ns) / GRAINS)
		grain *= 2;
	return grain;
}

int emu_nccl_plan(const struct emu_nccl_situation *situation, struct emu_nccl_plan *plan)
{
	struct emu_planner planner = { .situation = situation, .plan = plan };

	*plan = (struct emu_nccl_plan){
		.schedule = { .nr_peers = situation->nr_sockets,
			      .detour_bits_per_s = situation->detour_bits_per_s,
			      .detour_ns = situation->detour_ns },
		.lags = situation->lags,
	};
	for (size_t i = 0; i < situation->nr_parts; i++)
		if (!emu_nccl_part_valid(&situation->parts[i]))
			return -E2BIG;
	if (situation->detour_bits_per_s && situation->nr_parts &&
	    emu_nccl_in_step(situation->parts))
		plan->schedule.detour_bits_per_s =
			emu_fabric_duplex_rate(situation->link, situation->detour_bits_per_s,
					       (int64_t)situation->parts->share.chunk_bytes, 0, 0);
	planner.sockets = calloc(situation->nr_sockets, sizeof(*planner.sockets));
	if (!planner.sockets)
		return -ENOMEM;
	plan_passages(&planner);
	free(planner.sockets);
	plan->all_ns = plan->end_ns + emu_nccl_latest_lag(&plan->lags);
	plan->grain_ns = grain_of(situation->link, plan);
	if (!planner.error && emu_schedule_fault(&plan->schedule))
		planner.error = -E2BIG;
	if (planner.error)
		emu_nccl_plan_free(plan);
	return planner.error;
}

void emu_nccl_plan_free(struct emu_nccl_plan *plan)
{
	free(plan->schedule.inputs);
	free(plan->schedule.steps);
	plan->schedule = (struct emu_schedule){};
}

int64_t emu_nccl_latest_lag(const struct emu_nccl_lags *lags)
{
	int64_t latest = 0;

	for (int node = 0; node < EMU_NCCL_MAX_NODES; node++)
		latest = emu_max(latest, lags->start[node]);
	return latest;
}

static int64_t round_to(int64_t time, int64_t grain)
{
	return (time + (time < 0 ? -grain : grain) / 2) / grain * grain;
}

void emu_nccl_lags_after(const struct emu_nccl_plan *plan, int64_t gap_ns,
			 struct emu_nccl_lags *lags)
{
	lags->cast = plan->lags.cast;
	for (int node = 0; node < EMU_NCCL_MAX_NODES; node++) {
		lags->start[node] = round_to(plan->lags.start[node], plan->grain_ns);
		lags->busy[node] =
			round_to(emu_max(plan->lags.busy[node] - gap_ns, 0), plan->grain_ns);
	}
}
