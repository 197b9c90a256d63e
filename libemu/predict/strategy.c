// SPDX-License-Identifier: MIT
#include "libemu/predict/strategy.h"

#include "libemu/core/platform.h"

#define FIELD(field) #field, offsetof(struct emu_strategy, field)
#define COUNT(field, low, high) \
	FIELD(field), EMU_KEY_COUNT, EMU_AUTO, .least = (low), .most = (high)
#define CHOICE(field, list) FIELD(field), EMU_KEY_CHOICE, EMU_AUTO, .choices = (list)
#define MAX_BATCH (1 << 30)

const struct emu_choice emu_recompute_choices[] = {
	{ "none", EMU_RECOMPUTE_NONE },
	{ "selective", EMU_RECOMPUTE_SELECTIVE },
	{ "selective-op", EMU_RECOMPUTE_OPERATORS },
	{ "selective-layer", EMU_RECOMPUTE_ALTERNATE },
	{ "full", EMU_RECOMPUTE_FULL },
	{ "off", EMU_RECOMPUTE_NONE },
	{},
};

static const struct emu_choice schedules[] = {
	{ "1f1b", EMU_PIPELINE_1F1B },
	{ "gpipe", EMU_PIPELINE_GPIPE },
	{ "interleaved", EMU_PIPELINE_INTERLEAVED },
	{},
};

/* With the names that FSDP has for them. */
static const struct emu_choice zero_stages[] = {
	{ "0", 0 },
	{ "1", 1 },
	{ "2", 2 },
	{ "3", 3 },
	{ "fsdp", 3 },
	{ "no_shard", 0 },
	{ "shard_grad_op", 2 },
	{ "full_shard", 3 },
	{},
};

static const struct emu_choice precisions[] = {
	{ "bf16", EMU_PRECISION_BF16 },		{ "fp8", EMU_PRECISION_FP8 },
	{ "fp32", EMU_PRECISION_FP32 },		{ "fp16", EMU_PRECISION_FP16 },
	{ "bfloat16", EMU_PRECISION_BF16 },	{ "float16", EMU_PRECISION_FP16 },
	{ "amp_bf16", EMU_PRECISION_BF16 },	{ "amp_fp16", EMU_PRECISION_FP16 },
	{ "16-bit mixed", EMU_PRECISION_BF16 }, { "amp_fp8", EMU_PRECISION_FP8 },
	{ "float8", EMU_PRECISION_FP8 },	{},
};

const struct emu_keys emu_strategy_keys = {
	"strategy",
	(const struct emu_key[]){
		{ COUNT(global_batch, 1, MAX_BATCH) },
		{ COUNT(micro_batch, 1, MAX_BATCH) },
		{ COUNT(tp, 1, 1024) },
		{ COUNT(cp, 1, 1024) },
		{ COUNT(pp, 1, EMU_MAX_STAGES) },
		{ COUNT(dp, 1, EMU_MAX_WORLD) },
		{ COUNT(ep, 1, EMU_MAX_WORLD) },
		{ CHOICE(schedule, schedules) },
		{ COUNT(chunks, 1, EMU_MAX_LAYERS) },
		{ CHOICE(zero, zero_stages) },
		{ COUNT(shards, 1, EMU_MAX_WORLD) },
		{ CHOICE(recompute, emu_recompute_choices) },
		{ CHOICE(sequence_parallel, emu_switch_choices) },
		{ CHOICE(overlap, emu_switch_choices) },
		{ CHOICE(precision, precisions) },
		{ COUNT(swap, 0, MAX_BATCH) },
		{ CHOICE(pipelined_updates, emu_switch_choices) },
		{},
	},
};

void emu_strategy_complete(const struct emu_job *job, struct emu_strategy *strategy)
{
	const struct emu_stack *stack = &job->stack;

	emu_assume(&strategy->micro_batch, 1);
	emu_assume(&strategy->tp, 1);
	emu_assume(&strategy->cp, 1);
	emu_assume(&strategy->pp, 1);
	emu_assume(&strategy->ep, 1);
	emu_assume(&strategy->dp,
		   emu_max(job->cluster->world / (strategy->tp * strategy->cp * strategy->pp), 1));
	emu_assume(&strategy->schedule,
		   strategy->chunks > 1 ? EMU_PIPELINE_INTERLEAVED : EMU_PIPELINE_1F1B);
	if (strategy->pp == 1 && strategy->schedule == EMU_PIPELINE_GPIPE)
		strategy->schedule = EMU_PIPELINE_1F1B;
	emu_assume(&strategy->chunks, strategy->schedule == EMU_PIPELINE_INTERLEAVED ? 2 : 1);
	emu_assume(&strategy->zero, stack->zero);
	emu_assume(&strategy->shards, strategy->zero ? strategy->dp * strategy->cp : 1);
	emu_assume(&strategy->recompute, EMU_RECOMPUTE_NONE);
	if (strategy->recompute == EMU_RECOMPUTE_SELECTIVE)
		strategy->recompute = stack->selective;
	emu_assume(&strategy->sequence_parallel,
		   stack->sequence_parallel &&
			   !(job->model.seq_len % (strategy->tp * strategy->cp)));
	strategy->sequence_parallel &= strategy->tp > 1;
	emu_assume(&strategy->overlap, stack->overlap);
	emu_assume(&strategy->precision, EMU_PRECISION_BF16);
	emu_assume(&strategy->swap, 0);
	emu_assume(&strategy->pipelined_updates, 0);
}

int64_t emu_strategy_features(const struct emu_job *job, const struct emu_strategy *strategy)
{
	const struct emu_config *cluster = job->cluster;
	const bool used[EMU_FEATURES] = {
		[EMU_FEATURE_TP] = strategy->tp > 1,
		[EMU_FEATURE_SP] = strategy->sequence_parallel,
		[EMU_FEATURE_CP] = strategy->cp > 1,
		[EMU_FEATURE_EP] = strategy->ep > 1,
		[EMU_FEATURE_PP] = strategy->pp > 1,
		[EMU_FEATURE_GPIPE] = strategy->pp > 1 && strategy->schedule == EMU_PIPELINE_GPIPE,
		[EMU_FEATURE_INTERLEAVED] = strategy->chunks > 1,
		[EMU_FEATURE_ZERO1] = strategy->shards > 1 && strategy->zero == 1,
		[EMU_FEATURE_ZERO2] = strategy->shards > 1 && strategy->zero == 2,
		[EMU_FEATURE_ZERO3] = strategy->shards > 1 && strategy->zero == 3,
		[EMU_FEATURE_SHARDED_PP] =
			strategy->shards > 1 && strategy->zero >= 2 && strategy->pp > 1,
		[EMU_FEATURE_FP8] = strategy->precision == EMU_PRECISION_FP8,
		[EMU_FEATURE_SWAP] = strategy->swap,
		[EMU_FEATURE_PIPELINED_UPDATES] = strategy->pipelined_updates,
		[EMU_FEATURE_GATED] = job->model.gated,
		[EMU_FEATURE_ENCODER] =
			job->model.decoder_layers || job->model.family == EMU_FAMILY_BERT,
		[EMU_FEATURE_FP32] = strategy->precision == EMU_PRECISION_FP32,
		[EMU_FEATURE_PARTIAL] = strategy->recompute == EMU_RECOMPUTE_OPERATORS ||
					strategy->recompute == EMU_RECOMPUTE_ALTERNATE,
		[EMU_FEATURE_EXPERTS] = job->model.experts,
		[EMU_FEATURE_SOCKETS] = cluster->transport == EMU_TRANSPORT_TCP &&
					cluster->world > cluster->ranks_per_node,
	};
	int64_t features = 0;

	for (int feature = 0; feature < EMU_FEATURES; feature++)
		features |= (int64_t)used[feature] << feature;
	return features;
}
