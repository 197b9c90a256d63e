// SPDX-License-Identifier: MIT
#include "libemu/gloo/collective.h"

#include <math.h>

#include "libemu/extrapolate.h"
#include "libemu/gloo/algorithm.h"
#include "libemu/gloo/broadcast.h"
#include "libemu/gloo/plan.h"
#include "libemu/gloo/rehearse.h"
#include "libemu/gloo/ring.h"
#include "libemu/view.h"

static void read_times(const struct emu_situation *situation, const struct emu_plan *plan,
		       const struct emu_rehearsal *rehearsal, struct emu_op_time *time)
{
	const struct emu_run_stats *stats = &rehearsal->stats;

	time->rank_ns = plan->kind == EMU_PLAN_SIMULATED ? plan->outcome.end_ns : rehearsal->end_ns;
	time->all_ns = emu_max(time->rank_ns + plan->outcome.latest_lag_ns, stats->end);
	time->link_ns = emu_link_duplex_time(situation->link, stats->sent, stats->received);
}

static int find_paths(const struct emu_config *config, const struct emu_op *op,
		      struct emu_placement placement, struct emu_path **paths)
{
	*paths = calloc(op->ranks, sizeof(**paths));
	if (!*paths)
		return -ENOMEM;
	for (uint32_t rank = 0; rank < op->ranks; rank++) {
		uint32_t global =
			placement.first + (emu_op_paired(op) ? 1 : rank) * placement.stride;

		(*paths)[rank] = emu_fabric_path(
			config, emu_op_meets(op, rank) ? emu_config_peer(config, global) : NULL);
	}
	return 0;
}

/* A segment takes two messages, and their time is mostly that of copying and summing it. */
static int64_t host_delay(const struct emu_config *config, const struct emu_op *op)
{
	if (config->host_delay_ns != EMU_AUTO)
		return config->host_delay_ns;
	if ((op->kind != EMU_OP_ALL_REDUCE && op->kind != EMU_OP_REDUCE) ||
	    !emu_gloo_op_valid(op) || emu_gloo_op_silent(op))
		return 0;
	return (int64_t)(8e9 * emu_ring_of(op).length / config->host_rate_bits_per_s / 2);
}

static struct emu_situation situation_of(const struct emu_config *config,
					 const struct emu_link_model *link, const struct emu_op *op)
{
	return (struct emu_situation){ .op = *op,
				       .link = link,
				       .host_ns = host_delay(config, op),
				       .send_buffer = EMU_STOCK_SEND_BUFFER };
}

static int simulate(const struct emu_config *config, const struct emu_link_model *link,
		    const struct emu_op *op, const struct emu_path *paths, struct emu_op_time *time)
{
	struct emu_situation situation = situation_of(config, link, op);
	struct emu_rehearsal rehearsal;
	struct emu_plan plan;
	int err;

	situation.paths = paths;
	err = emu_gloo_plan(&situation, &plan);
	if (err)
		return err;
	situation.paths = NULL;
	err = emu_gloo_rehearse(&situation, &plan.schedule, &rehearsal);
	if (!err)
		read_times(&situation, &plan, &rehearsal, time);
	emu_plan_free(&plan);
	return err;
}

/* A ring's time grows evenly with its ranks. */
static int extrapolate(const struct emu_config *config, const struct emu_link_model *link,
		       const struct emu_op *op, struct emu_op_time *time)
{
	struct emu_op_time times[2] = {};
	double xs[2];
	int err = 0;

	for (int i = 0; i < 2 && !err; i++) {
		struct emu_op shrunk = emu_op_shrunk(op, 256 << i);

		xs[i] = shrunk.ranks;
		err = simulate(config, link, &shrunk, NULL, &times[i]);
	}
	if (!err)
		*time = emu_extrapolate(xs, times, op->ranks);
	return err;
}

/*
 * A link that serves all peers at once is as busy with fewer of them, if it is as much slower. The
 * round trip then hides as much of that time as it would, which no line through two sizes tells.
 */
static int scale_down(const struct emu_config *config, const struct emu_link_model *link,
		      const struct emu_op *op, struct emu_op_time *time)
{
	struct emu_op shrunk = emu_op_shrunk(op, EMU_SIMULATED_RANKS);
	struct emu_link_settings settings = link->settings;
	double part = (shrunk.ranks - 1.0) / (op->ranks - 1);
	struct emu_link_model slower;
	int err;

	settings.rate_bits_per_s = emu_max(llround(part * settings.rate_bits_per_s), 1);
	settings.burst_bytes = (int64_t)ceil(part * settings.burst_bytes);
	err = emu_link_model_init(&slower, &settings);
	err = err ?: simulate(config, &slower, &shrunk, NULL, time);
	/* Any other than the root has only its own block. */
	if (!err && op->kind != EMU_OP_ALL_TO_ALL && op->rank != op->root)
		time->link_ns = llround(part * time->link_ns);
	return err;
}

static int time_many_ranks(const struct emu_config *config, const struct emu_op *op,
			   struct emu_placement placement, struct emu_op_time *time)
{
	struct emu_link_model link;
	struct emu_situation situation;
	int err = emu_view_worst_link(config, op, placement, &link);

	if (err)
		return err;
	switch (op->kind) {
	case EMU_OP_BARRIER:
		return simulate(config, &link, op, NULL, time);
	case EMU_OP_BROADCAST:
		situation = situation_of(config, &link, op);
		return emu_gloo_broadcast_time(&situation, time);
	case EMU_OP_ALL_TO_ALL:
	case EMU_OP_GATHER:
	case EMU_OP_SCATTER:
		return scale_down(config, &link, op, time);
	default:
		return extrapolate(config, &link, op, time);
	}
}

int emu_gloo_time(const struct emu_config *config, const struct emu_link_model *link,
		  const struct emu_op *op, struct emu_placement placement, struct emu_op_time *time)
{
	struct emu_path *paths = NULL;
	int err = 0;

	if (op->ranks > EMU_SIMULATED_RANKS && !emu_op_paired(op) && emu_gloo_op_valid(op))
		return time_many_ranks(config, op, placement, time);
	if (config->nr_peers && (op->ranks == config->world || placement.local))
		err = find_paths(config, op, emu_place(config, op, placement), &paths);
	err = err ?: simulate(config, link, op, paths, time);
	free(paths);
	return err;
}
