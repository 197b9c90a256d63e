/* SPDX-License-Identifier: MIT */
/* Fits the keys of GPUs and stacks to measured training runs. */
#ifndef LIBEMU_PREDICT_FIT_H
#define LIBEMU_PREDICT_FIT_H

#include "libemu/predict/predictor.h"

struct emu_measured_run {
	struct emu_predictor *predictor; /* of its cluster */
	struct emu_job job;
	struct emu_strategy strategy; /* complete, and it divides */
	/* Shared with other runs. The fit changes these, and copies them into the job. */
	struct emu_gpu *gpu;
	struct emu_stack *stack;
	double step, memory; /* seconds and bytes; each 0 if it was not measured */
};

/* Each fitted key is also drawn towards the value that it starts with. Returns 0 or -ENOMEM. */
int emu_fit_runs(struct emu_measured_run *runs, size_t count);

/* The logarithms of the modelled step and memory over the measured ones; 0 for one that is not. */
void emu_run_misfit(struct emu_measured_run *run, double misfits[2]);

#endif
