// SPDX-License-Identifier: MIT
/* How to run a strategy: on its framework, and under "trainemu run". */
#include <inttypes.h>

#include "cli/cli.h"
#include "cli/predict/answer.h"
#include "cli/report/text.h"
#include "cli/shell.h"

static void put_flag(FILE *out, const char *flag, int64_t value, bool needed)
{
	if (needed)
		fprintf(out, " %s %" PRId64, flag, value);
}

static void put_words(FILE *out, const char *words, bool needed)
{
	if (needed)
		fprintf(out, " %s", words);
}

static void put_megatron_state(FILE *out, const struct emu_strategy *strategy)
{
	bool sharded = strategy->shards > 1, replicated = strategy->dp * strategy->cp > 1;

	put_words(out, "--use-distributed-optimizer", sharded);
	put_flag(out, "--num-distributed-optimizer-instances",
		 strategy->dp * strategy->cp / strategy->shards,
		 sharded && strategy->shards < strategy->dp * strategy->cp);
	if (sharded && strategy->zero >= 2)
		fprintf(out,
			" --use-megatron-fsdp --data-parallel-sharding-strategy optim_grads%s"
			" --no-gradient-accumulation-fusion --ckpt-format fsdp_dtensor",
			strategy->zero == 3 ? "_params" : "");
	put_words(out, "--overlap-grad-reduce", strategy->overlap && replicated);
	put_words(out, "--overlap-param-gather", strategy->overlap && sharded);
}

static void put_megatron(FILE *out, const struct emu_job *job, const struct emu_strategy *strategy)
{
	bool padded = emu_dealing_of(job, strategy->pp, strategy->chunks) == EMU_DEALING_PADDED;
	int64_t layers = emu_dealt_layers(job, strategy->pp, strategy->chunks) / strategy->pp /
			 strategy->chunks;

	put_flag(out, "--tensor-model-parallel-size", strategy->tp, true);
	put_words(out, "--sequence-parallel", strategy->sequence_parallel);
	put_words(out, "--tp-comm-overlap",
		  strategy->sequence_parallel && strategy->overlap && job->stack.tensor_overlap);
	put_flag(out, "--context-parallel-size", strategy->cp, strategy->cp > 1);
	put_flag(out, "--expert-model-parallel-size", strategy->ep, strategy->ep > 1);
	put_flag(out, "--pipeline-model-parallel-size", strategy->pp, true);
	put_words(out,
		  "--account-for-embedding-in-pipeline-split --account-for-loss-in-pipeline-split",
		  padded);
	put_flag(out, "--num-layers-per-virtual-pipeline-stage", layers, strategy->chunks > 1);
	put_flag(out, "--micro-batch-size", strategy->micro_batch, true);
	put_flag(out, "--global-batch-size", strategy->global_batch, true);
	put_megatron_state(out, strategy);
	if (strategy->recompute == EMU_RECOMPUTE_ALTERNATE)
		put_flag(
			out,
			"--recompute-granularity full --recompute-method block --recompute-num-layers",
			emu_div_up(layers, 2), true);
	else if (strategy->recompute == EMU_RECOMPUTE_FULL)
		put_flag(
			out,
			"--recompute-granularity full --recompute-method uniform --recompute-num-layers",
			1, true);
	else
		put_words(out, "--recompute-granularity selective", strategy->recompute);
	put_words(out, strategy->precision == EMU_PRECISION_FP16 ? "--fp16" : "--bf16",
		  strategy->precision != EMU_PRECISION_FP32);
	put_words(out, "--fp8-format hybrid", strategy->precision == EMU_PRECISION_FP8);
}

static void put_torchtitan_pipeline(FILE *out, const struct emu_job *job,
				    const struct emu_strategy *strategy)
{
	static const char *const schedules[] = { [EMU_PIPELINE_1F1B] = "1F1B",
						 [EMU_PIPELINE_GPIPE] = "GPipe",
						 [EMU_PIPELINE_INTERLEAVED] = "Interleaved1F1B" };

	put_flag(out, "--parallelism.pipeline_parallel_degree", strategy->pp, true);
	fprintf(out, " --parallelism.pipeline_parallel_schedule %s", schedules[strategy->schedule]);
	put_flag(out, "--parallelism.pipeline_parallel_layers_per_stage",
		 emu_div_up(emu_model_depth(&job->model) + 2, strategy->pp * strategy->chunks),
		 strategy->chunks > 1);
	put_flag(out, "--parallelism.pipeline_parallel_microbatch_size", strategy->micro_batch,
		 true);
}

/* Its context ranks always shard, and a pipeline's local batch is all of its micro-batches. */
static void put_torchtitan(FILE *out, const struct emu_job *job,
			   const struct emu_strategy *strategy)
{
	int64_t shards = emu_max(strategy->shards / strategy->cp, 1);
	bool selects = strategy->recompute && strategy->recompute != EMU_RECOMPUTE_FULL;

	put_flag(out, "--parallelism.data_parallel_shard_degree", shards, true);
	put_flag(out, "--parallelism.data_parallel_replicate_degree", strategy->dp / shards, true);
	put_flag(out, "--parallelism.tensor_parallel_degree", strategy->tp, true);
	put_flag(out, "--parallelism.context_parallel_degree", strategy->cp, strategy->cp > 1);
	put_flag(out, "--parallelism.expert_parallel_degree", strategy->ep, strategy->ep > 1);
	if (strategy->pp > 1)
		put_torchtitan_pipeline(out, job, strategy);
	put_words(out, "--parallelism.fsdp_reshard_after_forward never", strategy->zero == 2);
	put_flag(out, "--training.local_batch_size",
		 strategy->pp > 1 ? strategy->global_batch / strategy->dp : strategy->micro_batch,
		 true);
	put_flag(out, "--training.global_batch_size", strategy->global_batch, true);
	put_flag(out, "--training.seq_len", job->model.seq_len, true);
	fprintf(out, " --activation_checkpoint.mode %s",
		selects		    ? "selective" :
		strategy->recompute ? "full" :
				      "none");
	if (selects)
		fprintf(out, " --activation_checkpoint.selective_ac_option %s",
			strategy->recompute == EMU_RECOMPUTE_ALTERNATE ? "2" : "op");
	put_words(out, "--model.converters quantize.linear.float8",
		  strategy->precision == EMU_PRECISION_FP8);
}

/* What the framework has no flag for, or NULL. */
static const char *unsayable(const struct emu_job *job, const struct emu_strategy *strategy,
			     bool megatron)
{
	if (strategy->swap || strategy->pipelined_updates)
		return strategy->swap ? "swapping" : "pipelined updates";
	if (megatron && emu_dealt_layers(job, strategy->pp, strategy->chunks) %
				(strategy->pp * strategy->chunks))
		return "stages with unequal layers";
	if (megatron)
		return strategy->schedule == EMU_PIPELINE_GPIPE ? "GPipe" : NULL;
	if (strategy->tp > 1 && !strategy->sequence_parallel)
		return "tensor without sequence parallelism";
	if (strategy->zero == 1 && strategy->shards > 1)
		return "ZeRO 1";
	return strategy->precision == EMU_PRECISION_FP16 ||
			       strategy->precision == EMU_PRECISION_FP32 ?
		       "this precision" :
		       NULL;
}

char *framework_flags(struct answer *answer, const char **framework)
{
	const struct emu_job *job = &answer->description->job;
	bool megatron = job->stack.launcher == EMU_LAUNCHER_MEGATRON;
	const char *gap = unsayable(job, &answer->predictor->strategy, megatron);
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	*framework = megatron ? "megatron" : "torchtitan";
	if (gap)
		must_succeed(!emu_notes_add(&answer->caveats, false, "%s's flags leave out %s",
					    *framework, gap));
	(megatron ? put_megatron : put_torchtitan)(out, job, &answer->predictor->strategy);
	close_text(out, &text);
	return memmove(text, text + 1, strlen(text));
}

static void put_parallel(FILE *out, const char *key, int64_t value, int64_t configured)
{
	if (value != configured)
		fprintf(out, " --set parallel.%s=%" PRId64, key, value);
}

char *run_command(const struct answer *answer)
{
	const struct emu_strategy *strategy = &answer->predictor->strategy;
	const struct cluster_flags *flags = &answer->description->site->flags;
	const struct emu_config *config = answer->description->job.cluster;
	char value[EMU_VALUE_MAX], *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fputs("trainemu run", out);
	for (size_t i = 0; i < flags->nr_arguments; i++) {
		const char *argument;

		fprintf(out, " %s ", cluster_flag_at(flags, i, &argument));
		put_shell_word(out, argument);
	}
	put_parallel(out, "tp", strategy->tp, config->tp);
	put_parallel(out, "cp", strategy->cp, config->cp);
	put_parallel(out, "ep", strategy->ep, config->ep);
	put_parallel(out, "pp", strategy->pp, config->pp);
	if (strategy->pp > 1)
		put_parallel(out, "micro_batches", emu_pipeline_batches(strategy),
			     config->micro_batches);
	if (strategy->pp > 1 && strategy->schedule != config->schedule)
		fprintf(out, " --set parallel.schedule=%s",
			strategy_value(strategy, "schedule", value));
	if (strategy->chunks > 1)
		put_parallel(out, "chunks", strategy->chunks, config->chunks);
	fputs(" --steps 10 --", out);
	return close_text(out, &text);
}
