/* SPDX-License-Identifier: MIT */
/* Which parts of the model each stage has. Stages that have the same are timed once. */
#ifndef LIBEMU_PREDICT_DEALING_H
#define LIBEMU_PREDICT_DEALING_H

#include "libemu/predict/strategy.h"

struct emu_hand {
	double parts[EMU_PARTS]; /* how many of each */
	uint32_t first, count;	 /* of the stages that have it */
};

/* Starts zeroed. */
struct emu_deal {
	struct emu_deal_terms {
		int64_t stages, chunks, lower, depth, dealing;
		int64_t head; /* its weight, in thousandths of a layer */
	} terms;
	struct emu_hand hands[EMU_MAX_STAGES];
	uint32_t nr_hands;
	uint16_t hand_of[EMU_MAX_STAGES];
};

/* The stack's, with EMU_DEALING_EITHER settled. */
enum emu_dealing emu_dealing_of(const struct emu_job *job, int64_t pp, int64_t chunks);

/* Those that are divided among the stages: if padded, with the embedding and the head. */
int64_t emu_dealt_layers(const struct emu_job *job, int64_t pp, int64_t chunks);

/* The least number of chunks above @after that the stack can give each of @pp stages, or 0. */
int64_t emu_next_chunks(const struct emu_job *job, int64_t pp, int64_t after);

/* Does nothing if @deal has been dealt on the same terms. */
void emu_deal(struct emu_deal *deal, const struct emu_job *job,
	      const struct emu_strategy *strategy);

/* Adds those of one chunk of a stage to @parts. */
void emu_deal_chunk(const struct emu_deal *deal, uint32_t stage, uint32_t chunk,
		    double parts[EMU_PARTS]);

#endif
