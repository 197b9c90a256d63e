// SPDX-License-Identifier: MIT
/* The events of one part of the model, for one micro-batch. */
#include "libemu/predict/events.h"

#include <math.h>

#include "libemu/predict/profile.h"

/* The loss sums three numbers for each token over the tensor group. */
#define LOSS_SUMS 3

struct timing {
	struct emu_predictor *predictor;
	const struct emu_strategy *strategy;
	const struct emu_work *work;
	struct emu_layer_shape shape;
	double tokens;
	double times; /* that the part is passed in a step */
	double gpu[EMU_PASSES], host[EMU_PASSES];
	struct emu_pass *passes;
};

struct exchange {
	enum emu_activity activity;
	struct emu_traffic traffic;
	double bytes;
	double counts[EMU_PASSES];
};

static void add_exchange(struct timing *timing, struct exchange exchange)
{
	struct emu_predictor *predictor = timing->predictor;
	double time = emu_time_collective(
		predictor, exchange.activity, exchange.traffic, exchange.bytes,
		timing->times * (exchange.counts[EMU_FORWARD] + exchange.counts[EMU_BACKWARD]));

	for (enum emu_verb verb = 0; time && verb < EMU_PASSES; verb++) {
		timing->passes[verb].activities[exchange.activity] +=
			exchange.counts[verb] * (time + predictor->network.delay_s);
		timing->host[verb] += exchange.counts[verb] * predictor->job->stack.collective_host;
	}
}

static struct emu_traffic along(const struct timing *timing, enum emu_axis_kind axis, int64_t size,
				enum emu_op_kind kind)
{
	return (struct emu_traffic){ kind, { size, timing->predictor->strides[axis] }, 1 };
}

/* With sequence parallelism, each sum is cut in two, which the sublayer lies between. */
static void add_tensor_sums(struct timing *timing, double tokens, double forward, double backward)
{
	const struct emu_strategy *strategy = timing->strategy;
	struct exchange exchange = {
		EMU_ACTIVITY_TENSOR,
		along(timing, EMU_AXIS_TENSOR, strategy->tp, EMU_OP_ALL_REDUCE),
		tokens * timing->predictor->job->model.hidden * emu_element_bytes(strategy),
		{ forward, backward + timing->work->repeated * forward },
	};

	if (strategy->sequence_parallel) {
		exchange.traffic.kind = EMU_OP_ALL_GATHER;
		add_exchange(timing, exchange);
		exchange.traffic.kind = EMU_OP_REDUCE_SCATTER;
	}
	add_exchange(timing, exchange);
}

static void add_loss_sums(struct timing *timing)
{
	add_exchange(timing, (struct exchange){ EMU_ACTIVITY_TENSOR,
						along(timing, EMU_AXIS_TENSOR, timing->strategy->tp,
						      EMU_OP_ALL_REDUCE),
						timing->tokens * sizeof(float),
						{ LOSS_SUMS, 0 } });
}

/* Keys and values go round the ring in each pass, and their gradients come back. */
static void add_context(struct timing *timing)
{
	const struct emu_model *model = &timing->predictor->job->model;
	const struct emu_strategy *strategy = timing->strategy;
	struct exchange exchange = {
		EMU_ACTIVITY_CONTEXT,
		along(timing, EMU_AXIS_CONTEXT, strategy->cp, EMU_OP_ALL_GATHER),
		2 * emu_element_bytes(strategy) * strategy->micro_batch *
			(timing->shape.length + timing->shape.source_length) * model->kv_heads *
			model->head_size / strategy->tp,
		{ 1, 1 + timing->work->repeated },
	};

	add_exchange(timing, exchange);
	exchange.traffic.kind = EMU_OP_REDUCE_SCATTER;
	exchange.counts[EMU_FORWARD] = 0;
	exchange.counts[EMU_BACKWARD] = 1;
	add_exchange(timing, exchange);
	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++) {
		double *time = &timing->passes[verb].activities[EMU_ACTIVITY_CONTEXT];

		/* The last piece has no other to hide. */
		*time = emu_exposed(timing->predictor, *time,
				    timing->work->attention[verb] * (1 - 1.0 / strategy->cp));
	}
}

static void add_experts(struct timing *timing)
{
	const struct emu_model *model = &timing->predictor->job->model;
	const struct emu_strategy *strategy = timing->strategy;

	add_tensor_sums(timing, timing->tokens * model->top_k, 1, 1);
	add_exchange(
		timing,
		(struct exchange){ EMU_ACTIVITY_EXPERT,
				   along(timing, EMU_AXIS_EXPERT, strategy->ep, EMU_OP_ALL_TO_ALL),
				   timing->tokens * model->top_k * model->hidden *
					   emu_element_bytes(strategy) /
					   (strategy->sequence_parallel ? strategy->tp : 1),
				   { 2, 2 + 2 * timing->work->repeated } });
}

static void add_shards(struct timing *timing, bool expert)
{
	double parameters = expert ? timing->work->expert_parameters : timing->work->parameters;
	struct emu_ranks ranks = emu_shard_ranks(timing->predictor, expert);
	uint32_t width = emu_reduce_bytes(timing->predictor);

	if (timing->strategy->zero == 3)
		add_exchange(timing,
			     (struct exchange){ EMU_ACTIVITY_DATA,
						{ EMU_OP_ALL_GATHER, ranks, 1 },
						parameters * emu_element_bytes(timing->strategy),
						{ 1, 1 } });
	add_exchange(timing, (struct exchange){ EMU_ACTIVITY_DATA,
						{ EMU_OP_REDUCE_SCATTER, ranks, width },
						parameters * width,
						{ 0, 1 } });
}

/* Each pass fetches the weights. The gradient so far comes in too, while the new one goes out. */
static void add_swaps(struct timing *timing)
{
	const struct emu_job *job = timing->predictor->job;
	const struct emu_strategy *strategy = timing->strategy;
	double weight = emu_element_bytes(strategy),
	       gradient = fmax(job->stack.gradient_bytes, weight);
	double parameters = emu_zero_in_passes(strategy) == 3 ?
				    emu_owned_parameters(strategy, timing->work) :
				    timing->work->parameters + timing->work->expert_parameters;
	const double widths[EMU_PASSES] = { weight, emu_pipeline_batches(strategy) > 1 ?
							    weight + gradient :
							    gradient };

	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++) {
		double bytes = parameters * widths[verb], time = bytes / job->gpu.host_rate;

		timing->passes[verb].activities[EMU_ACTIVITY_SWAP] = time / strategy->swap;
		emu_list_event(timing->predictor,
			       (struct emu_merged_event){ "swap", EMU_ACTIVITY_SWAP, 1, bytes, time,
							  timing->times / strategy->swap });
	}
}

/* The host launches ahead of the GPU, and the slower of them shows; near a tie, both do. */
static double slower_of(double gpu, double host)
{
	double a = gpu * gpu, b = host * host;

	return sqrt(sqrt(a * a + b * b));
}

static void add_compute(struct timing *timing, enum emu_part part, enum emu_verb verb)
{
	static const char *const names[EMU_PARTS][EMU_PASSES] = {
		{ "embedding forward", "embedding backward" },
		{ "lower layer forward", "lower layer backward" },
		{ "layer forward", "layer backward" },
		{ "head forward", "head backward" },
	};
	struct emu_predictor *predictor = timing->predictor;
	const struct emu_stack *stack = &predictor->job->stack;
	double *activities = timing->passes[verb].activities, blocked, compute;

	activities[EMU_ACTIVITY_TENSOR] -= timing->strategy->overlap * stack->tensor_overlap *
					   fmin(activities[EMU_ACTIVITY_TENSOR], timing->gpu[verb]);
	blocked = activities[EMU_ACTIVITY_TENSOR] + activities[EMU_ACTIVITY_CONTEXT] +
		  activities[EMU_ACTIVITY_EXPERT];
	/* A profile has the host's time in it. */
	compute = predictor->job->profiles ?
			  timing->gpu[verb] :
			  slower_of(timing->gpu[verb] + blocked,
				    timing->host[verb] * (1 + stack->host_crowding *
								      (timing->strategy->tp - 1))) -
				  blocked;
	activities[EMU_ACTIVITY_COMPUTE] = compute *= predictor->network.slowdown;
	activities[EMU_ACTIVITY_DATA] =
		emu_exposed(predictor, activities[EMU_ACTIVITY_DATA], compute + blocked);
	activities[EMU_ACTIVITY_SWAP] =
		emu_exposed(predictor, activities[EMU_ACTIVITY_SWAP], compute + blocked);
	emu_list_event(predictor,
		       (struct emu_merged_event){ names[part][verb], EMU_ACTIVITY_COMPUTE,
						  .time = compute, .count = timing->times });
}

/* All ranks wait for the slowest. */
static double pace_of(const struct emu_predictor *predictor, enum emu_verb verb)
{
	const struct emu_job *job = predictor->job;

	if (job->profiles)
		return emu_profile_for(job->profiles, &predictor->strategy)->paces[verb];
	return 1 + job->stack.jitter * predictor->spread;
}

void emu_time_part(struct emu_predictor *predictor, enum emu_part part)
{
	const struct emu_strategy *strategy = &predictor->strategy;
	bool layer = part == EMU_PART_LOWER || part == EMU_PART_UPPER;
	struct timing timing = {
		.predictor = predictor,
		.strategy = strategy,
		.work = &predictor->works[part],
		.shape = emu_layer_shape_of(&predictor->job->model, part),
		.passes = memset(predictor->passes[part], 0, sizeof(predictor->passes[part])),
	};
	double sublayers = 1 + (timing.shape.source_length > 0) + (timing.shape.ffn > 0);

	timing.tokens = (double)strategy->micro_batch * timing.shape.length / strategy->cp;
	timing.times = (double)emu_micro_batches(strategy) * (layer ? timing.shape.count : 1);
	if (!timing.times || (!layer && !predictor->job->model.vocab))
		return;
	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++) {
		timing.gpu[verb] = timing.work->gpu[verb] * pace_of(predictor, verb);
		timing.host[verb] = timing.work->host[verb];
	}
	if (layer)
		add_tensor_sums(&timing, timing.tokens, sublayers, sublayers);
	else
		add_tensor_sums(&timing, timing.tokens, part == EMU_PART_EMBEDDING,
				part == EMU_PART_HEAD);
	if (part == EMU_PART_HEAD)
		add_loss_sums(&timing);
	if (layer && strategy->cp > 1)
		add_context(&timing);
	if (layer && timing.shape.sparse)
		add_experts(&timing);
	for (int expert = 0; emu_zero_in_passes(strategy) && expert < 2; expert++)
		add_shards(&timing, expert);
	if (strategy->swap)
		add_swaps(&timing);
	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++)
		add_compute(&timing, part, verb);
}
