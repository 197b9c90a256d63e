// SPDX-License-Identifier: MIT
#include "libemu/gloo/situation.h"

#include "libemu/gloo/wire.h"

#define LAG_RESOLUTION 1024

int64_t emu_situation_hop(const struct emu_situation *situation, int64_t bytes)
{
	const struct emu_link_model *link = situation->link;
	int64_t wire = emu_link_time(link, EMU_GLOO_HEADER + bytes);

	return emu_max(wire - link->burst_ns, 0) + link->settings.latency_ns + situation->host_ns;
}

void emu_outcome_set(struct emu_outcome *outcome, const struct emu_op *op, int64_t *ends)
{
	int64_t spread = 0, grain = 1;

	outcome->end_ns = ends[op->rank];
	for (uint32_t rank = 0; rank < op->ranks; rank++) {
		int64_t lag = ends[rank] - outcome->end_ns;

		outcome->latest_lag_ns = emu_max(outcome->latest_lag_ns, lag);
		spread = emu_max(spread, llabs(lag));
	}
	if (!spread) {
		free(ends);
		return;
	}

	/* Rounded, so that a loop soon meets a situation that it has a plan for. */
	while (grain * 2 * LAG_RESOLUTION <= spread)
		grain *= 2;
	for (uint32_t rank = 0; rank < op->ranks; rank++) {
		int64_t lag = ends[rank] - outcome->end_ns;

		ends[rank] = (lag + (lag < 0 ? -grain : grain) / 2) / grain * grain;
	}
	outcome->lags = ends;
}

void emu_outcome_free(struct emu_outcome *outcome)
{
	free(outcome->lags);
	free(outcome->leftovers);
	*outcome = (struct emu_outcome){};
}
