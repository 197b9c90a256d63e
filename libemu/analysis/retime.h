/* SPDX-License-Identifier: MIT */
/* Replays a record with its real compute and with modelled communication. */
#ifndef LIBEMU_ANALYSIS_RETIME_H
#define LIBEMU_ANALYSIS_RETIME_H

#include "libemu/analysis/order.h"
#include "libemu/analysis/shapes.h"
#include "libemu/analysis/sharing.h"
#include "libemu/analysis/steps.h"

/* All zeros are the run's own. */
struct emu_replay_terms {
	const struct emu_config *links;
	bool instant;  /* operations take no time, once all their ranks have come */
	bool punctual; /* the peers come when the real rank does */
};

struct emu_replayed_step {
	double length;
	double busy; /* the time in which any operation moved data */
};

struct emu_replay;

/* NULL without memory. All that it is given must outlive it. */
struct emu_replay *emu_replay_create(const struct emu_record *record, const struct emu_steps *steps,
				     const struct emu_order *by_end, emu_op_timer *timer);
void emu_replay_destroy(struct emu_replay *replay);

/* Fills in one of @replayed for each step. */
void emu_replay_play(struct emu_replay *replay, struct emu_replay_terms terms,
		     struct emu_replayed_step *replayed);

/* Those that the timer refused. They keep their measured time, less lateness and stalls. */
size_t emu_replay_unmodelled(const struct emu_replay *replay);

/* What the model makes of a finished operation on the run's own links. Its delay is the peers'. */
struct emu_sharer emu_replay_flow(const struct emu_replay *replay, const struct emu_record_op *op);

/* Whether a peer can be late for reasons of its own, and not just by the network. */
static inline bool emu_has_late_peers(const struct emu_record *record)
{
	const struct emu_config *config = &record->config;

	return config->nr_peers || config->stragglers.scale_ns || config->pp > 1 ||
	       record->real_ranks > 1;
}

#endif
