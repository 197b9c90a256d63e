/* SPDX-License-Identifier: MIT */
/* What one rank computes and keeps for one micro-batch, in each part of the model. */
#ifndef LIBEMU_PREDICT_COMPUTE_H
#define LIBEMU_PREDICT_COMPUTE_H

#include "libemu/pipeline/program.h"
#include "libemu/predict/strategy.h"

/* Times are seconds, and a backward pass has what it recomputes. */
struct emu_work {
	double gpu[EMU_PASSES];
	double attention[EMU_PASSES]; /* a part of that */
	double host[EMU_PASSES];      /* to launch it */
	double repeated; /* the part of the forward pass's collectives that runs again */
	double parameters, expert_parameters;
	double kept;	/* bytes, until the backward pass */
	double working; /* and those that exist only during a pass */
};

/* Of one layer, if @part has several. */
struct emu_work emu_work_of(const struct emu_job *job, const struct emu_strategy *strategy,
			    enum emu_part part);

/* The seconds in which the GPU reads or writes @bytes. */
double emu_traffic_time(const struct emu_gpu *gpu, double bytes);

#endif
