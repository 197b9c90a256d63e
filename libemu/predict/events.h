/* SPDX-License-Identifier: MIT */
/* The predictor's own: the events of a pass, and those that a stage has once in a step. */
#ifndef LIBEMU_PREDICT_EVENTS_H
#define LIBEMU_PREDICT_EVENTS_H

#include "libemu/predict/predictor.h"

/* Fills in predictor->passes[@part]. */
void emu_time_part(struct emu_predictor *predictor, enum emu_part part);

/* Fills in the rest of a @stage whose passes are known. */
void emu_time_step_ends(struct emu_predictor *predictor, const struct emu_hand *hand,
			struct emu_stage *stage);

double emu_time_tying(struct emu_predictor *predictor);

/* Merges it with its like, if events are listed. */
void emu_list_event(struct emu_predictor *predictor, struct emu_merged_event event);

/* One collective, as the stack achieves it and without stragglers. A step has @count of them. */
double emu_time_collective(struct emu_predictor *predictor, enum emu_activity activity,
			   struct emu_traffic traffic, double bytes, double count);

/* What remains of communication that may run beside @cover of compute, which it also slows. */
double emu_exposed(const struct emu_predictor *predictor, double time, double cover);

/* Those that ZeRO spreads a parameter over, and those that then have the same shard of it. */
struct emu_ranks emu_shard_ranks(const struct emu_predictor *predictor, bool expert);
struct emu_ranks emu_replica_ranks(const struct emu_predictor *predictor, bool expert);

/* Of a gradient's element, as it is summed. */
static inline uint32_t emu_reduce_bytes(const struct emu_predictor *predictor)
{
	return emu_max(predictor->job->stack.reduce_bytes,
		       (int64_t)emu_element_bytes(&predictor->strategy));
}

#endif
