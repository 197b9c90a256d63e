/* SPDX-License-Identifier: MIT */
/* Each device's timeline, by the code that plays pipelines in a run. */
#ifndef LIBEMU_PREDICT_LAYOUT_H
#define LIBEMU_PREDICT_LAYOUT_H

#include "libemu/predict/predictor.h"

struct emu_layout {
	double step;
	/* A long step is laid out with fewer micro-batches, and the rest take the steady period. */
	double laid_out;
	struct emu_pipeline pipeline;
	int64_t *times; /* what the stages' tables and starts point into */
	double reduced; /* by when all stages have */
};

/* Follows emu_predictor_estimate(). Returns 0 or a negative errno; either way it is to be freed. */
int emu_lay_out(struct emu_predictor *predictor, struct emu_layout *layout);
void emu_layout_free(struct emu_layout *layout);

/* One of a stage's passes, for the micro-batches that go as one. */
struct emu_pass emu_chunk_pass(const struct emu_predictor *predictor, uint32_t stage,
			       uint32_t chunk, enum emu_verb verb);

/* What a device of stage @number spends a @step on. */
void emu_activities_of(struct emu_predictor *predictor, uint32_t number, double step,
		       double activities[EMU_ACTIVITIES]);

/* The communication among those. */
double emu_exposed_in(const double activities[EMU_ACTIVITIES]);

#endif
