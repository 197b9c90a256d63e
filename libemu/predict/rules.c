// SPDX-License-Identifier: MIT
#include "libemu/predict/rules.h"

#include <inttypes.h>

#include "libemu/array.h"
#include "libemu/predict/dealing.h"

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

struct division {
	enum emu_rule rule;
	const char *part;
	int64_t divisor;
	const char *whole;
	int64_t dividend;
};

static enum emu_rule divide(struct division d, char *why)
{
	if (!(d.dividend % d.divisor))
		return EMU_RULE_NONE;
	if (d.divisor > d.dividend)
		return BREAKS(d.rule, why,
			      "%s = %" PRId64 " is %" PRId64 " more than %s = %" PRId64, d.part,
			      d.divisor, d.divisor - d.dividend, d.whole, d.dividend);
	return BREAKS(d.rule, why,
		      "%s = %" PRId64 " does not divide %s = %" PRId64 ": %" PRId64 " left over",
		      d.part, d.divisor, d.whole, d.dividend, d.dividend % d.divisor);
}

static enum emu_rule divide_all(const struct division *divisions, size_t count, char *why)
{
	enum emu_rule rule = EMU_RULE_NONE;

	for (size_t i = 0; i < count && !rule; i++)
		rule = divide(divisions[i], why);
	return rule;
}

static enum emu_rule check_world(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why)
{
	int64_t replica = strategy->tp * strategy->cp * strategy->pp, world = job->cluster->world;

	if (!(world % replica) && replica * strategy->dp != world)
		return BREAKS(EMU_RULE_WORLD, why,
			      "tp * cp * pp * dp = %" PRId64 ", but the world has %" PRId64 " GPUs",
			      replica * strategy->dp, world);
	return divide((struct division){ EMU_RULE_WORLD, "tp * cp * pp", replica, "world", world },
		      why);
}

static enum emu_rule check_layer(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why)
{
	const struct emu_model *model = &job->model;
	int64_t tp = strategy->tp, cp = strategy->cp, ep = strategy->ep;
	const struct division divisions[] = {
		{ EMU_RULE_HEADS, "tp", tp, "heads", model->heads },
		{ EMU_RULE_HEADS, "tp", tp, "kv_heads", model->kv_heads },
		{ EMU_RULE_WIDTH, "tp", tp, "ffn", model->ffn },
		{ EMU_RULE_WIDTH, "tp", tp, "expert_ffn", model->expert_ffn },
		/* A causal mask is balanced by giving each rank an early and a late piece. */
		{ EMU_RULE_SEQUENCE, "2 * cp", cp > 1 ? 2 * cp : 1, "seq_len", model->seq_len },
		{ EMU_RULE_SEQUENCE, "cp", cp, "target_len", model->target_len },
		{ EMU_RULE_SEQUENCE, "tp * cp", strategy->sequence_parallel ? tp * cp : 1,
		  "seq_len", model->seq_len },
		{ EMU_RULE_EXPERTS, "ep", ep, "experts", model->experts },
		{ EMU_RULE_EXPERTS, "ep", ep, "dp", strategy->dp },
	};

	if (ep > 1 && !model->experts)
		return BREAKS(EMU_RULE_EXPERTS, why,
			      "ep = %" PRId64 ", but the model has no experts", ep);
	return divide_all(divisions, EMU_LENGTH(divisions), why);
}

static enum emu_rule check_depth(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why)
{
	enum emu_dealing dealing = emu_dealing_of(job, strategy->pp, strategy->chunks);
	bool padded = dealing == EMU_DEALING_PADDED;
	const struct division layers = {
		.rule = EMU_RULE_LAYERS,
		.part = strategy->chunks > 1 ? "pp * chunks" : "pp",
		.divisor = strategy->pp * strategy->chunks,
		.whole = padded ? "layers + 2" : "layers",
		.dividend = emu_dealt_layers(job, strategy->pp, strategy->chunks),
	};
	/* Balancing leaves the stages that it has no use for empty. */
	int64_t most = dealing == EMU_DEALING_BALANCED ? EMU_MAX_LAYERS : layers.dividend;

	if (dealing != EMU_DEALING_EQUAL && layers.divisor <= most)
		return EMU_RULE_NONE;
	return divide(layers, why);
}

static enum emu_rule check_batch(const struct emu_strategy *strategy, char *why)
{
	static const char own[] = "a replica's micro-batches";
	bool interleaved = strategy->schedule == EMU_PIPELINE_INTERLEAVED;
	int64_t group = strategy->swap ?: 1, batches = emu_micro_batches(strategy);
	const struct division divisions[] = {
		{ EMU_RULE_BATCH, "dp * micro_batch", strategy->dp * strategy->micro_batch,
		  "global_batch", strategy->global_batch },
		{ EMU_RULE_SCHEDULE, "swap", group, own, batches },
		{ EMU_RULE_SCHEDULE, group > 1 ? "interleaved, pp * swap" : "interleaved, pp",
		  interleaved ? strategy->pp * group : 1, own, batches },
	};

	if (interleaved != (strategy->chunks > 1) || (interleaved && strategy->pp == 1))
		return BREAKS(EMU_RULE_SCHEDULE, why,
			      "the interleaved schedule, and only that, has chunks and pp above 1; "
			      "here chunks = %" PRId64 " and pp = %" PRId64,
			      strategy->chunks, strategy->pp);
	return divide_all(divisions, EMU_LENGTH(divisions), why);
}

static enum emu_rule check_state(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why)
{
	const struct division shards = { EMU_RULE_SHARDS, "shards", strategy->shards, "dp * cp",
					 strategy->dp * strategy->cp };

	if (strategy->precision == EMU_PRECISION_FP8 && !job->gpu.fp8_tflops)
		return BREAKS(EMU_RULE_PRECISION, why, "the GPU %s has no fp8", job->gpu.name);
	if (!strategy->zero && strategy->shards > 1)
		return BREAKS(EMU_RULE_SHARDS, why, "shards = %" PRId64 " needs zero above 0",
			      strategy->shards);
	return divide(shards, why);
}

enum emu_rule emu_strategy_check(const struct emu_job *job, const struct emu_strategy *strategy,
				 char *why)
{
	enum emu_rule rule = check_world(job, strategy, why);

	rule = rule ?: check_layer(job, strategy, why);
	rule = rule ?: check_depth(job, strategy, why);
	rule = rule ?: check_batch(strategy, why);
	return rule ?: check_state(job, strategy, why);
}
