/* SPDX-License-Identifier: MIT */
/* How a model's training is spread over a cluster. */
#ifndef LIBEMU_PREDICT_STRATEGY_H
#define LIBEMU_PREDICT_STRATEGY_H

#include "libemu/predict/model.h"
#include "libemu/predict/platform.h"

#define EMU_MAX_STAGES 512

enum emu_recompute {
	EMU_RECOMPUTE_NONE,
	EMU_RECOMPUTE_SELECTIVE, /* attention's scores, which FlashAttention never keeps */
	EMU_RECOMPUTE_OPERATORS, /* all but attention and every other matrix product */
	EMU_RECOMPUTE_ALTERNATE, /* every other layer */
	EMU_RECOMPUTE_FULL,
};

enum emu_precision {
	EMU_PRECISION_BF16, /* mixed, as all but the last are */
	EMU_PRECISION_FP16,
	EMU_PRECISION_FP8,
	EMU_PRECISION_FP32,
};

/* Each is EMU_AUTO until it is given or completed. */
struct emu_strategy {
	int64_t global_batch, micro_batch; /* sequences */
	int64_t tp, cp, pp, dp;
	int64_t ep;	  /* a factor of dp */
	int64_t schedule; /* enum emu_pipeline_schedule */
	int64_t chunks;
	int64_t zero;
	int64_t shards;	   /* of ZeRO: a factor of dp * cp */
	int64_t recompute; /* enum emu_recompute */
	int64_t sequence_parallel, overlap;
	int64_t precision; /* enum emu_precision */
	int64_t swap;	   /* the micro-batches that pass a layer while it is in the GPU, or 0 */
	int64_t pipelined_updates;
};

struct emu_profiles;

/* All that a prediction takes besides the strategy. */
struct emu_job {
	const struct emu_config *cluster;
	struct emu_model model;
	struct emu_gpu gpu;
	struct emu_stack stack;
	const struct emu_profiles *profiles; /* or NULL */
	double doubt; /* the part by which a strategy may exceed the GPU's memory, and still pass */
};

extern const struct emu_keys emu_strategy_keys;
extern const struct emu_choice emu_recompute_choices[];

/* Gives each key that is EMU_AUTO, but for global_batch, the plainest value or the stack's. */
void emu_strategy_complete(const struct emu_job *job, struct emu_strategy *strategy);

/* A set of enum emu_feature. */
int64_t emu_strategy_features(const struct emu_job *job, const struct emu_strategy *strategy);

/* Of one replica, in a step. */
static inline int64_t emu_micro_batches(const struct emu_strategy *strategy)
{
	return strategy->global_batch / strategy->dp / strategy->micro_batch;
}

/* Of a weight or an activation. */
static inline double emu_element_bytes(const struct emu_strategy *strategy)
{
	return strategy->precision == EMU_PRECISION_FP32 ? 4 : 2;
}

static inline bool emu_uses_flash(const struct emu_job *job)
{
	return job->model.flash == EMU_AUTO ? job->stack.flash : job->model.flash;
}

/* A pipeline's stage does not gather its weights for each micro-batch, but once for a step. */
static inline int64_t emu_zero_in_passes(const struct emu_strategy *strategy)
{
	return strategy->zero >= 2 && strategy->pp == 1 && strategy->shards > 1 ? strategy->zero :
										  0;
}

#endif
