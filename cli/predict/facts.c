// SPDX-License-Identifier: MIT
/* What a prediction says, in words that the terminal and its folder share. */
#include <inttypes.h>

#include "cli/cli.h"
#include "cli/predict/answer.h"
#include "cli/report/advice.h"
#include "libemu/array.h"
#include "libemu/topology.h"

typedef void teller(FILE *out, const struct answer *answer);

const char *strategy_value(const struct emu_strategy *strategy, const char *name,
			   char text[EMU_VALUE_MAX])
{
	return emu_key_text(emu_key_find(&emu_strategy_keys, name, text), strategy, text);
}

static void put_count(FILE *out, const char *name, int64_t value, bool shown)
{
	if (shown)
		fprintf(out, ", %s %" PRId64, name, value);
}

char *strategy_words(const struct emu_strategy *strategy)
{
	char value[EMU_VALUE_MAX], *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fprintf(out, "tp %" PRId64 "%s", strategy->tp,
		strategy->sequence_parallel ? " with sp" : "");
	put_count(out, "cp", strategy->cp, strategy->cp > 1);
	put_count(out, "pp", strategy->pp, true);
	put_count(out, "chunks", strategy->chunks, strategy->chunks > 1);
	fputs(strategy->pp > 1 && strategy->schedule == EMU_PIPELINE_GPIPE ? ", gpipe" : "", out);
	put_count(out, "dp", strategy->dp, true);
	put_count(out, "ep", strategy->ep, strategy->ep > 1);
	put_count(out, "micro-batch", strategy->micro_batch, true);
	put_count(out, "zero", strategy->zero, strategy->shards > 1);
	put_count(out, "shards", strategy->shards,
		  strategy->shards > 1 && strategy->shards < strategy->dp * strategy->cp);
	if (strategy->recompute)
		fprintf(out, ", recompute %s", strategy_value(strategy, "recompute", value));
	put_count(out, "swap", strategy->swap, strategy->swap);
	if (strategy->precision)
		fprintf(out, ", %s", strategy_value(strategy, "precision", value));
	fputs(strategy->pipelined_updates ? ", pipelined updates" : "", out);
	return close_text(out, &text);
}

static void tell_model(FILE *out, const struct answer *answer)
{
	const struct emu_job *job = &answer->description->job;
	double parameters = emu_model_parameters(&job->model);

	fprintf(out, "%s, %.4g %s parameters; %" PRId64 " sequences of %" PRId64 " tokens a step",
		job->model.name, parameters / (parameters < 1e9 ? 1e6 : 1e9),
		parameters < 1e9 ? "million" : "billion", answer->predictor->strategy.global_batch,
		job->model.seq_len);
}

static void tell_cluster(FILE *out, const struct answer *answer)
{
	const struct emu_job *job = &answer->description->job;
	const struct emu_config *cluster = job->cluster;
	char text[EMU_UNIT_MAX];

	fprintf(out, "%" PRId64 " x %s with %s", cluster->world, job->gpu.name, job->stack.name);
	if (cluster->ranks_per_node > 1)
		fprintf(out, "; %" PRId64 " a node, at %s", cluster->ranks_per_node,
			emu_format_rate(cluster->node_rate_bits_per_s, text));
	if (cluster->world > cluster->ranks_per_node)
		fprintf(out, "; %" PRId64 " x %s %s between nodes", emu_nics(cluster),
			emu_format_rate(cluster->rate_bits_per_s, text),
			cluster->transport == EMU_TRANSPORT_RDMA ? "RDMA" : "TCP");
}

static void tell_strategy(FILE *out, const struct answer *answer)
{
	char *words = strategy_words(&answer->predictor->strategy);

	fprintf(out, "%s; overlap %s", words, answer->predictor->strategy.overlap ? "on" : "off");
	free(words);
}

static void tell_step(FILE *out, const struct answer *answer)
{
	fprintf(out, "%s; %.0f tokens/s", as_time(1e9 * answer->layout.step).text,
		answer->tokens_per_s);
	if (answer->description->job.gpu.multiprocessors)
		fprintf(out, "; %.1f TFLOP/s a GPU, MFU %.1f%%", answer->tflops, 100 * answer->mfu);
}

static void tell_split(FILE *out, const struct answer *answer)
{
	static const char *const names[] = { "compute", "exposed", "bubble", "update" };
	const double times[] = { answer->activities[EMU_ACTIVITY_COMPUTE], answer->exposed,
				 answer->activities[EMU_ACTIVITY_IDLE],
				 answer->activities[EMU_ACTIVITY_UPDATE] };

	for (size_t i = 0; i < EMU_LENGTH(names); i++)
		fprintf(out, "%s%s %s (%.0f%%)", i ? ", " : "", names[i],
			as_time(1e9 * times[i]).text, 100 * times[i] / answer->layout.step);
}

static void tell_exposed(FILE *out, const struct answer *answer)
{
	const char *before = "";

	for (int i = EMU_ACTIVITY_TENSOR; i <= EMU_ACTIVITY_PIPELINE; i++) {
		if (answer->activities[i] < 1e-9)
			continue;
		fprintf(out, "%s%s %s", before, emu_activity_names[i],
			as_time(1e9 * answer->activities[i]).text);
		before = ", ";
	}
}

static void tell_bottleneck(FILE *out, const struct answer *answer)
{
	fputs(answer->bottleneck ?: "", out);
}

static void tell_remedies(FILE *out, const struct answer *answer)
{
	tell_estimates(out, &answer->estimates);
}

static void tell_memory(FILE *out, const struct answer *answer)
{
	const struct emu_memory *memory = &answer->predictor->fullest->memory;

	fprintf(out, "%s of %s", as_size(memory->total).text,
		as_size(answer->description->job.gpu.memory).text);
	for (int kind = 0; kind < EMU_MEMORY_KINDS; kind++)
		fprintf(out, "%s %s %s", kind ? "," : ":", emu_memory_names[kind],
			as_size(memory->kinds[kind]).text);
	if (memory->host)
		fprintf(out, "; %s in the host", as_size(memory->host).text);
}

static void tell_budget(FILE *out, const struct answer *answer)
{
	const struct request *request = answer->request;

	if (request->tokens)
		fprintf(out, "%.4g days for %.6g billion tokens", answer->days,
			request->tokens / 1e9);
	if (request->tokens && request->price)
		fprintf(out, "; cost %.2f at %g for a GPU and hour", answer->cost, request->price);
}

static void pass_fact(void *to, const struct answer *answer, fact_printer *print, const char *label,
		      teller *tell)
{
	struct fact fact;

	tell(fact_begin(&fact), answer);
	fact_end(&fact, to, label, print);
}

void answer_job_facts(void *to, const struct answer *answer, fact_printer *print)
{
	const struct emu_profiles *profiles = answer->description->job.profiles;

	pass_fact(to, answer, print, "model", tell_model);
	pass_fact(to, answer, print, "cluster", tell_cluster);
	for (size_t i = 0; profiles && i < profiles->count; i++) {
		const struct emu_profile *profile = &profiles->list[i];
		char *words = strategy_words(&profile->strategy);
		char *text = format_text(
			"%s, on %s; taken to be %" PRId64 " layers, %s, global batch %" PRId64,
			answer->request->profiles[i], emu_library_names[profile->library],
			profile->layers, words, profile->strategy.global_batch);

		print(to, "profile", text);
		free(text);
		free(words);
	}
}

void answer_step_facts(void *to, const struct answer *answer, fact_printer *print)
{
	pass_fact(to, answer, print, "strategy", tell_strategy);
	pass_fact(to, answer, print, "step", tell_step);
	pass_fact(to, answer, print, "split", tell_split);
	pass_fact(to, answer, print, "exposed", tell_exposed);
	pass_fact(to, answer, print, "bottleneck", tell_bottleneck);
	pass_fact(to, answer, print, "estimates", tell_remedies);
	pass_fact(to, answer, print, "memory", tell_memory);
	pass_fact(to, answer, print, "budget", tell_budget);
}
