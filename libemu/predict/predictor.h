/* SPDX-License-Identifier: MIT */
/*
 * Predicts a training step. The model is split into events, which are timed once each and added up
 * to passes, first over the tensor, context and expert groups. The pipeline then orders the passes,
 * and the replicas' exchange and the update close the step. All times are seconds.
 */
#ifndef LIBEMU_PREDICT_PREDICTOR_H
#define LIBEMU_PREDICT_PREDICTOR_H

#include "libemu/parallel.h"
#include "libemu/predict/dealing.h"
#include "libemu/predict/memory.h"
#include "libemu/predict/network.h"
#include "libemu/predict/rules.h"

/* What a device does at one instant. Communication counts only where compute does not hide it. */
enum emu_activity {
	EMU_ACTIVITY_COMPUTE,
	EMU_ACTIVITY_TENSOR,
	EMU_ACTIVITY_CONTEXT,
	EMU_ACTIVITY_EXPERT,
	EMU_ACTIVITY_DATA,
	EMU_ACTIVITY_SWAP,
	EMU_PASS_ACTIVITIES,
	EMU_ACTIVITY_PIPELINE = EMU_PASS_ACTIVITIES,
	EMU_ACTIVITY_UPDATE,
	EMU_ACTIVITY_IDLE,
	EMU_ACTIVITIES,
};

/* For one micro-batch. */
struct emu_pass {
	double activities[EMU_PASS_ACTIVITIES];
	double total;
};

/* A device's passes through all of its chunks, and what it does once in a step. */
struct emu_stage {
	struct emu_pass passes[EMU_PASSES];
	double opening;	  /* gathers its weights, when its first input has come */
	double closing;	  /* reduces its gradients, beyond what its last pass hides */
	double update;	  /* with the host's own time for a step */
	double spreading; /* hands the new weights round, beyond what the next step hides */
	double stale;	  /* with Pipe-SGD, the whole exchange, which no step can be shorter than */
	struct emu_memory memory;
};

#define EMU_MAX_EVENTS 96

/* All events of a step that are alike, on one device of each stage. */
struct emu_merged_event {
	const char *name;
	enum emu_activity activity;
	uint32_t ranks; /* 0 for compute */
	double bytes, time, count;
};

struct emu_events {
	struct emu_merged_event list[EMU_MAX_EVENTS];
	size_t count;
};

/* One cluster's. It is large, has what the latest prediction found, and serves one thread. */
struct emu_predictor {
	struct emu_network network;
	struct emu_events *events; /* the owner's, if it wants them listed */

	const struct emu_job *job;
	struct emu_strategy strategy;
	uint32_t strides[EMU_AXES];
	struct emu_deal deal;
	struct emu_work works[EMU_PARTS];
	struct emu_pass passes[EMU_PARTS][EMU_PASSES];
	struct emu_stage stages[EMU_MAX_STAGES]; /* one for each hand of the deal */
	const struct emu_stage *fullest;
	double spread; /* of the slowest node of a stage, in standard deviations */
	double hop_bytes;
	double tying; /* the first and last stage sum the gradient of a shared embedding */
};

extern const char *const emu_activity_names[EMU_ACTIVITIES];

/* NULL without memory. @job's cluster must outlive it, and its stack tells the library. */
struct emu_predictor *emu_predictor_create(const struct emu_job *job);
void emu_predictor_destroy(struct emu_predictor *predictor);

/*
 * Takes up a complete strategy that emu_strategy_check() has passed, and finds its memory. Returns
 * the rule that this breaks, if any, and then the reason in @why unless that is NULL.
 */
enum emu_rule emu_predictor_load(struct emu_predictor *predictor, const struct emu_job *job,
				 const struct emu_strategy *strategy, char *why);

/* Times the events, and gives the step by a closed form. If network.err is set, that is void. */
double emu_predictor_estimate(struct emu_predictor *predictor);

/* The closed form alone, for another number of the pipeline's micro-batches. */
double emu_predictor_formula(struct emu_predictor *predictor, int64_t batches);

/* Ends a step whose stages have all reduced their gradients by @time. */
double emu_predictor_finish(const struct emu_predictor *predictor, double time);

/* A group of swapped micro-batches goes through the pipeline as one. */
static inline int64_t emu_pipeline_batches(const struct emu_strategy *strategy)
{
	return emu_micro_batches(strategy) / (strategy->swap ?: 1);
}

static inline bool emu_hops_block(const struct emu_predictor *predictor)
{
	return predictor->strategy.chunks > 1 && !predictor->strategy.overlap &&
	       predictor->job->stack.hops_block;
}

static inline const struct emu_stage *emu_predictor_stage(const struct emu_predictor *predictor,
							  uint32_t stage)
{
	return &predictor->stages[predictor->deal.hand_of[stage]];
}

struct emu_memory emu_predictor_memory(const struct emu_predictor *predictor, uint32_t stage);

/* The pipeline's pass through @parts. */
struct emu_pass emu_pass_through(const struct emu_predictor *predictor,
				 const double parts[EMU_PARTS], enum emu_verb verb);

/* NULL if there is one stage, or on failure. */
const struct emu_route *emu_predictor_route(struct emu_predictor *predictor);

/* The mean time of a transfer along that. */
double emu_predictor_hop(struct emu_predictor *predictor);

#endif
