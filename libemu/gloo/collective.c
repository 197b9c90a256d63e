// SPDX-License-Identifier: MIT
#include "libemu/gloo/collective.h"

#include "libemu/fabric.h"
#include "libemu/gloo/plan.h"
#include "libemu/gloo/rehearse.h"

static void read_times(const struct emu_situation *situation, const struct emu_plan *plan,
		       const struct emu_rehearsal *rehearsal, struct emu_op_time *time)
{
	const struct emu_run_stats *stats = &rehearsal->stats;

	time->rank_ns = plan->kind == EMU_PLAN_SIMULATED ? plan->outcome.end_ns : rehearsal->end_ns;
	time->all_ns = emu_max(time->rank_ns, stats->end);
	for (uint32_t rank = 0; plan->outcome.lags && rank < situation->op.ranks; rank++)
		time->all_ns = emu_max(time->all_ns, time->rank_ns + plan->outcome.lags[rank]);
	time->link_ns = emu_link_duplex_time(situation->link, stats->sent, stats->received);
}

static int find_paths(const struct emu_config *config, const struct emu_op *op,
		      struct emu_path **paths)
{
	*paths = calloc(op->ranks, sizeof(**paths));
	if (!*paths)
		return -ENOMEM;
	for (uint32_t rank = 0; rank < op->ranks; rank++)
		(*paths)[rank] = emu_fabric_path(
			config, emu_op_meets(op, rank) ? emu_config_peer(config, rank) : NULL);
	return 0;
}

int emu_gloo_time(const struct emu_config *config, const struct emu_link_model *link,
		  const struct emu_op *op, struct emu_op_time *time)
{
	struct emu_situation situation = {
		.op = *op,
		.link = link,
		.host_ns = emu_max(config->host_delay_ns, 0),
		.send_buffer = EMU_STOCK_SEND_BUFFER,
	};
	struct emu_rehearsal rehearsal;
	struct emu_path *paths = NULL;
	struct emu_plan plan;
	int err = 0;

	if (config->nr_peers && op->ranks == config->world)
		err = find_paths(config, op, &paths);
	situation.paths = paths;
	if (!err)
		err = emu_gloo_plan(&situation, &plan);
	situation.paths = NULL;
	free(paths);
	if (err)
		return err;
	err = emu_gloo_rehearse(&situation, &plan.schedule, &rehearsal);
	if (!err)
		read_times(&situation, &plan, &rehearsal, time);
	emu_plan_free(&plan);
	return err;
}
