// SPDX-License-Identifier: MIT
#include "libemu/predict/strategy.h"

#include <inttypes.h>

#include "libemu/core/platform.h"

#define FIELD(field) #field, offsetof(struct emu_strategy, field)
#define COUNT(field, low, high) \
	FIELD(field), EMU_KEY_COUNT, EMU_AUTO, .least = (low), .most = (high)
#define CHOICE(field, list) FIELD(field), EMU_KEY_CHOICE, EMU_AUTO, .choices = (list)
#define MAX_BATCH (1 << 30)

/* A search checks many more strategies than it explains. */
#define BREAKS(rule, why, ...) ((why) ? emu_refuse(why, __VA_ARGS__) : 0, (rule))

const char *const emu_rule_names[EMU_RULES] = {
	[EMU_RULE_WORLD] = "world",	[EMU_RULE_HEADS] = "heads",
	[EMU_RULE_WIDTH] = "width",	[EMU_RULE_SEQUENCE] = "sequence",
	[EMU_RULE_EXPERTS] = "experts", [EMU_RULE_LAYERS] = "layers",
	[EMU_RULE_BATCH] = "batch",	[EMU_RULE_SCHEDULE] = "schedule",
	[EMU_RULE_SHARDS] = "shards",	[EMU_RULE_PRECISION] = "precision",
	[EMU_RULE_MEMORY] = "memory",	[EMU_RULE_HOST_MEMORY] = "host memory",
};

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

static enum emu_rule divides(enum emu_rule rule, const char *part, int64_t divisor,
			     const char *whole, int64_t dividend, char *why)
{
	if (!(dividend % divisor))
		return EMU_RULE_NONE;
	if (divisor > dividend)
		return BREAKS(rule, why, "%s = %" PRId64 " is %" PRId64 " more than %s = %" PRId64,
			      part, divisor, divisor - dividend, whole, dividend);
	return BREAKS(rule, why,
		      "%s = %" PRId64 " does not divide %s = %" PRId64 ": %" PRId64 " left over",
		      part, divisor, whole, dividend, dividend % divisor);
}

static enum emu_rule check_world(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why)
{
	int64_t replica = strategy->tp * strategy->cp * strategy->pp, world = job->cluster->world;

	if (!(world % replica) && replica * strategy->dp != world)
		return BREAKS(EMU_RULE_WORLD, why,
			      "tp * cp * pp * dp = %" PRId64 ", but the world has %" PRId64 " GPUs",
			      replica * strategy->dp, world);
	return divides(EMU_RULE_WORLD, "tp * cp * pp", replica, "world", world, why);
}

static enum emu_rule check_layer(const struct emu_model *model, const struct emu_strategy *strategy,
				 char *why)
{
	int64_t tp = strategy->tp, cp = strategy->cp;

	if (strategy->ep > 1 && !model->experts)
		return BREAKS(EMU_RULE_EXPERTS, why,
			      "ep = %" PRId64 ", but the model has no experts", strategy->ep);
	/* A causal mask is balanced by giving each rank an early and a late piece. */
	return divides(EMU_RULE_HEADS, "tp", tp, "heads", model->heads, why)		       ?:
		       divides(EMU_RULE_HEADS, "tp", tp, "kv_heads", model->kv_heads, why)     ?:
		       divides(EMU_RULE_WIDTH, "tp", tp, "ffn", model->ffn, why)	       ?:
		       divides(EMU_RULE_WIDTH, "tp", tp, "expert_ffn", model->expert_ffn, why) ?:
		       divides(EMU_RULE_SEQUENCE, "2 * cp", cp > 1 ? 2 * cp : 1, "seq_len", model->seq_len, why) ?:
		       divides(EMU_RULE_SEQUENCE, "cp", cp, "target_len", model->target_len, why) ?:
		       divides(EMU_RULE_SEQUENCE, "tp * cp", strategy->sequence_parallel ? tp * cp : 1, "seq_len", model->seq_len, why) ?:
		       divides(EMU_RULE_EXPERTS, "ep", strategy->ep, "experts", model->experts, why) ?:
		       divides(EMU_RULE_EXPERTS, "ep", strategy->ep, "dp", strategy->dp, why);
}

enum emu_dealing emu_dealing_of(const struct emu_job *job, int64_t pp, int64_t chunks)
{
	int64_t depth = emu_model_depth(&job->model), pieces = pp * chunks;

	if (job->stack.dealing != EMU_DEALING_EITHER)
		return job->stack.dealing;
	return depth % pieces && !((depth + 2) % pieces) ? EMU_DEALING_PADDED : EMU_DEALING_EQUAL;
}

/* Frameworks are told the layers of a chunk, and not every number of chunks follows from one. */
int64_t emu_next_chunks(const struct emu_job *job, int64_t pp, int64_t after)
{
	int64_t depth = emu_model_depth(&job->model);

	for (int64_t chunks = after + 1; chunks == 1 || pp * chunks <= depth + 2; chunks++) {
		enum emu_dealing dealing = emu_dealing_of(job, pp, chunks);
		int64_t units = depth + (dealing == EMU_DEALING_PADDED ? 2 : 0),
			pieces = pp * chunks;

		if (chunks == 1 || (dealing == EMU_DEALING_EQUAL ?
					    !(units % pieces) :
					    emu_div_up(units, emu_div_up(units, pieces)) == pieces))
			return chunks;
	}
	return 0;
}

static enum emu_rule check_depth(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why)
{
	int64_t pieces = strategy->pp * strategy->chunks, depth = emu_model_depth(&job->model);
	enum emu_dealing dealing = emu_dealing_of(job, strategy->pp, strategy->chunks);
	const char *name = strategy->chunks > 1 ? "pp * chunks" : "pp";
	int64_t ends = dealing == EMU_DEALING_PADDED ? 2 : 0;

	/* Balancing leaves the stages that it has no use for empty. */
	if (dealing != EMU_DEALING_EQUAL &&
	    pieces <= (dealing == EMU_DEALING_BALANCED ? EMU_MAX_LAYERS : depth + ends))
		return EMU_RULE_NONE;
	return divides(EMU_RULE_LAYERS, name, pieces, ends ? "layers + 2" : "layers", depth + ends,
		       why);
}

static enum emu_rule check_schedule(const struct emu_strategy *strategy, char *why)
{
	bool interleaved = strategy->schedule == EMU_PIPELINE_INTERLEAVED;
	int64_t group = strategy->swap ?: 1;

	if (interleaved != (strategy->chunks > 1) || (interleaved && strategy->pp == 1))
		return BREAKS(
			EMU_RULE_SCHEDULE, why,
			"the interleaved schedule, and only that, has chunks and pp above 1; here chunks = %" PRId64
			" and pp = %" PRId64,
			strategy->chunks, strategy->pp);
	return divides(EMU_RULE_SCHEDULE, "swap", group, "a replica's micro-batches", emu_micro_batches(strategy), why) ?:
		       divides(EMU_RULE_SCHEDULE,
			       group > 1 ? "interleaved, pp * swap" : "interleaved, pp",
			       interleaved ? strategy->pp * group : 1, "a replica's micro-batches",
			       emu_micro_batches(strategy), why);
}

static enum emu_rule check_state(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why)
{
	if (strategy->precision == EMU_PRECISION_FP8 && !job->gpu.fp8_tflops)
		return BREAKS(EMU_RULE_PRECISION, why, "the GPU %s has no fp8", job->gpu.name);
	if (!strategy->zero && strategy->shards > 1)
		return BREAKS(EMU_RULE_SHARDS, why, "shards = %" PRId64 " needs zero above 0",
			      strategy->shards);
	return divides(EMU_RULE_SHARDS, "shards", strategy->shards, "dp * cp",
		       strategy->dp * strategy->cp, why);
}

enum emu_rule emu_strategy_check(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why)
{
	return check_world(job, strategy, why)		       ?:
		       check_layer(&job->model, strategy, why) ?:
		       check_depth(job, strategy, why)	       ?:
		       divides(EMU_RULE_BATCH, "dp * micro_batch", strategy->dp * strategy->micro_batch, "global_batch", strategy->global_batch, why) ?:
		       check_schedule(strategy, why) ?:
						       check_state(job, strategy, why);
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
