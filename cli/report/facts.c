// SPDX-License-Identifier: MIT
#include "cli/report/facts.h"

#include <stdlib.h>
#include <string.h>

#include "cli/report/advice.h"
#include "libemu/fabric.h"
#include "libemu/array.h"
#include "cli/cli.h"

#define MAX_COMMAND 200
#define MAX_OVERRIDES 100

FILE *fact_begin(struct fact *fact)
{
	fact->out = must(open_memstream(&fact->text, &fact->size));
	return fact->out;
}

void fact_end(struct fact *fact, void *to, const char *label, fact_printer *print)
{
	if (*close_text(fact->out, &fact->text))
		print(to, label, fact->text);
	free(fact->text);
}

struct link_name report_link_name(const struct emu_config *config)
{
	char rate[EMU_UNIT_MAX], latency[EMU_UNIT_MAX];
	struct link_name name;

	snprintf(name.text, sizeof(name.text), "%s, %s",
		 emu_format_rate(config->rate_bits_per_s, rate),
		 emu_format_time(config->latency_ns, latency));
	return name;
}

static void tell_job(FILE *out, const struct run *run)
{
	int room = MAX_COMMAND;

	for (size_t i = 0; i < run->record.nr_arguments && room >= 0; i++) {
		const char *word = run->record.command[i];
		const char *quote = !*word || strpbrk(word, " \t\n") ? "'" : "";

		fprintf(out, "%s%s%.*s%s", i ? " " : "", quote, room, word, quote);
		room -= strnlen(word, MAX_COMMAND) + 1;
	}
	if (room < 0)
		fputs(" ...", out);
}

static bool has_slower_peers(const struct emu_record *record)
{
	const struct emu_config *config = &record->config;
	const struct emu_path usual = emu_fabric_path(config, NULL);

	for (size_t i = 0; i < config->nr_peers; i++) {
		struct emu_path path = emu_fabric_path(config, &config->peers[i]);

		/* Any other real rank is a peer to the first. */
		if (config->peers[i].first == record->rank && config->peers[i].last == record->rank)
			continue;
		if (config->peers[i].delay_ns || config->peers[i].slowdown > EMU_ONCE ||
		    memcmp(&path, &usual, sizeof(path)) != 0)
			return true;
	}
	return config->stragglers.scale_ns;
}

static void tell_cluster(FILE *out, const struct run *run)
{
	const struct emu_record *record = &run->record;

	if (record->traced) {
		if (record->nr_ops)
			fprintf(out, "%lld real ranks, traced at rank %lld; ",
				(long long)record->config.world, (long long)record->rank);
		fputs("nothing was emulated", out);
		return;
	}
	fprintf(out, "%lld ranks", (long long)record->config.world);
	if (record->config.ranks_per_node > 1)
		fprintf(out, " in nodes of %lld", (long long)record->config.ranks_per_node);
	if (record->real_ranks > 1)
		fprintf(out, ", %lld of them real", (long long)record->real_ranks);
	fprintf(out, ", %s one way", report_link_name(&record->config).text);
	if (has_slower_peers(record))
		fputs(", with slower peers", out);
	if (record->engine)
		fprintf(out, "; %s engine", record->engine);
	if (record->mode && record->engine && strcmp(record->engine, "user") != 0)
		fprintf(out, ", %s mode", record->mode);
}

/* Those of @keys that are not at their defaults. */
static void tell_settings(FILE *out, const struct run *run, const char *const keys[][2],
			  size_t count)
{
	char texts[2][EMU_UNIT_MAX];
	const char *separator = "";
	struct emu_config usual;

	if (run->record.traced)
		return;
	emu_config_init(&usual);
	for (size_t i = 0; i < count; i++) {
		const char *value =
			emu_config_text(&run->record.config, keys[i][0], keys[i][1], texts[0]);

		if (!value ||
		    !strcmp(value, emu_config_text(&usual, keys[i][0], keys[i][1], texts[1]) ?: ""))
			continue;
		fprintf(out, "%s%s.%s = %s", separator, keys[i][0], keys[i][1], value);
		separator = ", ";
	}
}

static void tell_fabric(FILE *out, const struct run *run)
{
	static const char *const keys[][2] = { { "link", "transport" },
					       { "link", "gpudirect" },
					       { "node", "nics" },
					       { "fabric", "topology" },
					       { "fabric", "oversubscription" },
					       { "fabric", "routing" },
					       { "fabric", "placement" },
					       { "fabric", "background" },
					       { "wan", "sites" } };

	tell_settings(out, run, keys, EMU_LENGTH(keys));
}

static void tell_what_ifs(FILE *out, const struct run *run)
{
	static const char *const keys[][2] = { { "compression", "bits" },
					       { "compression", "layers" },
					       { "compression", "nic_ratio" },
					       { "collective", "algorithm" },
					       { "plugin", "path" } };

	tell_settings(out, run, keys, EMU_LENGTH(keys));
}

static void tell_nccl(FILE *out, const struct run *run)
{
	const struct emu_record_nccl *nccl = &run->record.nccl;

	if (nccl->version && run->record.traced)
		fputs(nccl->version, out);
	else if (nccl->version)
		fprintf(out, "%s%s%s", nccl->version,
			nccl->thinning ? ", with thinned payloads" : "",
			nccl->nr_brackets ? "" : "; all of its kernels' time counts as exposed");
}

static void tell_pipeline(FILE *out, const struct run *run)
{
	const struct emu_record_stage *stage = &run->analysis.stage;

	if (run->record.nr_stages)
		fprintf(out,
			"stage %lld of %lld takes %s forward and %s backward for a micro-batch",
			(long long)stage->stage, (long long)run->record.config.pp,
			as_time(stage->forward).text, as_time(stage->backward).text);
}

static void tell_step(FILE *out, const struct run *run)
{
	const struct emu_stats *length = &run->analysis.length;

	if (!run_has_steps(run))
		fputs("not measured", out);
	else
		fprintf(out, "%s median; %s to %s (p10 to p90), mean %s",
			as_time(length->median).text, as_time(length->p10).text,
			as_time(length->p90).text, as_time(length->mean).text);
}

static void tell_modelled(FILE *out, const struct run *run)
{
	if (run->analysis.verdict.host_bound)
		fprintf(out, "%s a step, with the real compute and modelled communication%s",
			as_time(run->analysis.retimed.median).text,
			run->analysis.verdict.crowded ? "; other work has lengthened this too" :
							"");
}

static void tell_split(FILE *out, const struct run *run)
{
	const struct emu_split *split = &run->analysis.split;
	double percent = run->analysis.length.median / 100;

	if (run_has_split(run))
		fprintf(out, "compute %s (%.0f%%), overlapped %s (%.0f%%), exposed %s (%.0f%%)",
			as_time(split->compute).text, split->compute / percent,
			as_time(split->overlapped).text, split->overlapped / percent,
			as_time(split->exposed).text, split->exposed / percent);
}

char *report_bottleneck(const struct run *run)
{
	const struct emu_analysis *analysis = &run->analysis;
	const struct emu_record_op *op = analysis->operations.awaited;
	char awaited[96];

	if (!analysis->estimates.step)
		return NULL;
	if (op && emu_op_paired(&op->op))
		snprintf(awaited, sizeof(awaited), "%s in group %u", emu_op_name(op->op.kind),
			 op->group);
	else if (op)
		snprintf(awaited, sizeof(awaited), "%s among %u ranks", emu_op_name(op->op.kind),
			 op->op.ranks);
	return bottleneck_sentence(
		&analysis->estimates, op ? awaited : NULL,
		analysis->estimates.step == analysis->length.median ? "step" : "modelled step");
}

static void tell_bottleneck(FILE *out, const struct run *run)
{
	char *sentence = report_bottleneck(run);

	fputs(sentence ?: "", out);
	free(sentence);
}

static void tell_remedies(FILE *out, const struct run *run)
{
	tell_estimates(out, &run->analysis.estimates);
}

static void tell_steps(FILE *out, const struct run *run)
{
	const struct emu_steps *steps = &run->analysis.steps;
	size_t steady = emu_steps_steady(steps);

	if (steps->method == EMU_STEPS_NONE)
		return;
	fprintf(out, "%zu steady after %zu of warm-up, found by ", steady, steps->seen - steady);
	if (steps->method == EMU_STEPS_PATTERN)
		fprintf(out, "a repeating pattern of %zu operation%s", steps->pattern_length,
			steps->pattern_length == 1 ? "" : "s");
	else if (steps->nr_optimizers > 1)
		fprintf(out, "the updates of the busiest of %zu optimisers", steps->nr_optimizers);
	else
		fputs("the optimiser's updates", out);
}

static void tell_traffic(FILE *out, const struct run *run)
{
	const struct emu_analysis *analysis = &run->analysis;

	if (run->record.traced)
		return;
	if (run_has_steps(run))
		fprintf(out, "%s sent and %s received a step; %s and %s in all",
			as_size(analysis->step_sent).text, as_size(analysis->step_received).text,
			as_size(analysis->sent).text, as_size(analysis->received).text);
	else if (run->record.nr_ops)
		fprintf(out, "%s sent and %s received in all", as_size(analysis->sent).text,
			as_size(analysis->received).text);
}

static void tell_rank(FILE *out, const struct run *run)
{
	const struct emu_record *record = &run->record;

	if (record->cpu)
		fprintf(out, "%.2f CPU cores%s", run->analysis.cores,
			record->peak_bytes ? ", " : "");
	if (record->peak_bytes)
		fprintf(out, "%s peak memory", as_size(record->peak_bytes).text);
	if (record->peak_bytes && record->scratch_bytes)
		fprintf(out, " (%s of it trainemu's)", as_size(record->scratch_bytes).text);
}

static void tell_invented(FILE *out, const struct run *run)
{
	const char *separator = "results of ";

	for (int kind = 0; kind <= EMU_OP_KINDS; kind++) {
		for (int how = EMU_INVENTED_NOTHING + 1; how < EMU_INVENTIONS; how++) {
			size_t count = run->analysis.invented[kind][how];

			if (!count)
				continue;
			fprintf(out, "%s%zu x %s (%s)", separator, count, emu_op_name(kind),
				emu_invention_name(how));
			separator = ", ";
		}
	}
}

static void tell_trust(FILE *out, const struct run *run)
{
	const struct emu_analysis *analysis = &run->analysis;

	if (run_is_trusted(run) && run->record.traced)
		fputs("yes; no event was lost", out);
	else if (run_is_trusted(run))
		fprintf(out, "yes; this host added up to %.2f%% to the step%s",
			100 * analysis->verdict.host_ns / analysis->length.median,
			analysis->verdict.crowd_known ? "" : ", if nothing else ran on it");
	else
		fputs("NO", out);
}

static void print_notes(void *to, const struct emu_notes *notes, bool untrusted,
			fact_printer *print)
{
	for (size_t i = 0; i < notes->count; i++) {
		if (notes->note[i].untrusted == untrusted)
			print(to, untrusted ? "because" : "warning", notes->note[i].text);
	}
}

void report_each_fact(void *to, const struct run *run, fact_printer *print)
{
	/* One that has nothing to tell is left out. */
	static const struct {
		const char *label;
		report_writer *tell;
	} facts[] = {
		{ "job", tell_job },
		{ "cluster", tell_cluster },
		{ "fabric", tell_fabric },
		{ "what-if", tell_what_ifs },
		{ "nccl", tell_nccl },
		{ "step", tell_step },
		{ "modelled", tell_modelled },
		{ "split", tell_split },
		{ "bottleneck", tell_bottleneck },
		{ "estimates", tell_remedies },
		{ "pipeline", tell_pipeline },
		{ "steps", tell_steps },
		{ "traffic", tell_traffic },
		{ "real rank", tell_rank },
		{ "invented", tell_invented },
		{ "trusted", tell_trust },
	};
	const struct emu_notes *warnings = &run->analysis.verdict.warnings;

	for (size_t i = 0; i < EMU_LENGTH(facts); i++) {
		struct fact fact;

		facts[i].tell(fact_begin(&fact), run);
		fact_end(&fact, to, facts[i].label, print);
	}
	for (size_t i = 0; i < run->record.nccl.nr_overrides && i < MAX_OVERRIDES; i++)
		print(to, "override", run->record.nccl.overrides[i]);
	print_notes(to, warnings, true, print);
	print_notes(to, warnings, false, print);
	if (warnings->omitted || run->record.nccl.nr_overrides > MAX_OVERRIDES)
		print(to, "warning", "the record has more notes than fit here");
}
