// SPDX-License-Identifier: MIT
#include "cli/predict/fit.h"

#include <inttypes.h>
#include <math.h>

#include "cli/cli.h"
#include "libemu/array.h"
#include "libemu/predict/choose.h"
#include "libemu/predict/fit.h"

#define POOR_FIT 0.1
#define MIB (1 << 20)

struct runs {
	struct emu_measured_run *list;
	size_t count;
};

/* The first column that the row has tells its step. */
static char *read_results(const struct table *table, struct emu_measured_run *run)
{
	double sequences = (double)run->strategy.global_batch / run->job.cluster->world;
	double time = 0, derived = 0, tokens = 0, tflops = 0;
	char *error = table_number(table, "iter_time_s", &time);

	error = error ?: table_number(table, "derived_iter_time_s", &derived);
	error = error ?: table_number(table, "tokens_per_s_per_gpu", &tokens);
	error = error ?: table_number(table, "tflops_per_gpu", &tflops);
	error = error ?: table_number(table, "peak_mem_gb", &run->memory);
	run->memory *= 1 << 30;
	run->step = time ?: derived;
	if (!run->step && tokens)
		run->step = sequences * run->job.model.seq_len / tokens;
	if (!run->step && tflops)
		run->step = sequences * emu_model_flops(&run->job.model) / 1e12 / tflops;
	if (!error && !run->step && !run->memory)
		error = format_text(
			"it has no iter_time_s, tokens_per_s_per_gpu, tflops_per_gpu or peak_mem_gb");
	return error;
}

/* It has run, so it fitted, whatever the model thinks before the fit. */
static char *read_run(const struct table *table, struct catalog *catalog,
		      struct emu_measured_run *run)
{
	struct description description;
	char why[EMU_WHY_MAX], *error = table_job(table, catalog, &description);
	enum emu_rule rule;

	if (error)
		return error;
	*run = (struct emu_measured_run){ description.site->predictor, description.job,
					  .gpu = &description.gpu_preset->gpu,
					  .stack = &description.stack_preset->stack };
	if (description.wishes.micro_batch != EMU_AUTO)
		run->job.gpu.memory = INFINITY;
	rule = emu_choose_strategy(run->predictor, &run->job, &description.wishes, why);
	if (rule && rule < EMU_RULE_MEMORY)
		return format_text("%s", why);
	run->strategy = run->predictor->strategy;
	emu_predictor_estimate(run->predictor);
	if (run->predictor->network.err)
		return timing_failure(run->job.cluster, run->predictor->network.err);
	return read_results(table, run);
}

static int read_runs(struct table *table, struct catalog *catalog, const char *path,
		     struct runs *runs)
{
	char why[EMU_WHY_MAX];
	int found;

	table_say_unread(table);
	while ((found = emu_csv_next(&table->csv, why)) > 0) {
		struct emu_measured_run run;
		char *error = read_run(table, catalog, &run);

		if (error)
			say("%s: line %u is left out: %.*s", path, table->csv.line,
			    (int)strcspn(error, "\n"), error);
		else
			must_succeed(EMU_APPEND(runs->list, runs->count, &run));
		free(error);
	}
	if (found < 0 || !runs->count)
		say("%s: %s", path, found < 0 ? why : "it has no run to fit");
	return found < 0 || !runs->count ? EXIT_USAGE : 0;
}

/* A fit is good for three digits at most, and a size reads best in whole MiB. */
static void print_keys(const struct emu_keys *keys, void *object)
{
	for (const struct emu_key *key = keys->keys; key->name; key++) {
		double *value = emu_key_number(key, object);
		char text[EMU_VALUE_MAX];

		if (!key->doubt)
			continue;
		snprintf(text, sizeof(text), "%.3g", *value);
		*value = key->kind == EMU_KEY_SIZE ? MIB * rint(*value / MIB) : strtod(text, NULL);
		printf("%s = %s\n", key->name, emu_key_text(key, object, text));
	}
}

static void print_errors(const struct runs *runs, const void *owner, const char *name)
{
	static const char *const results[] = { "step", "memory" };
	double sums[2] = {}, counts[2] = {};

	for (struct emu_measured_run *run = runs->list; run < runs->list + runs->count; run++) {
		double misfits[2];

		if (run->gpu != owner && run->stack != owner)
			continue;
		emu_run_misfit(run, misfits);
		for (int k = 0; k < 2; k++) {
			sums[k] += fabs(expm1(misfits[k]));
			counts[k] += (k ? run->memory : run->step) > 0;
		}
	}
	for (int k = 0; k < 2; k++) {
		if (counts[k])
			printf("; Mean error of the %s on its own %.0f run%s: %.1f%%\n", results[k],
			       counts[k], counts[k] > 1 ? "s" : "", 100 * sums[k] / counts[k]);
		if (sums[k] > POOR_FIT * counts[k])
			say("warning: the fit of %s to the runs' %s is poor", name, results[k]);
	}
}

static bool is_first(const struct runs *runs, size_t index, const void *owner)
{
	for (size_t i = 0; i < index; i++)
		if (runs->list[i].gpu == owner || runs->list[i].stack == owner)
			return false;
	return true;
}

static void print_section(const struct runs *runs, size_t index, const struct emu_keys *keys,
			  void *owner, const char *name)
{
	if (!is_first(runs, index, owner))
		return;
	printf("\n[%s %s]\n", keys->section, name);
	print_errors(runs, owner, name);
	print_keys(keys, owner);
}

int fit_table(const struct request *request, struct table *table, const char *path)
{
	struct catalog catalog = { .request = request };
	struct runs runs = {};
	int status = read_runs(table, &catalog, path, &runs);

	if (!status) {
		must_succeed(!emu_fit_runs(runs.list, runs.count));
		puts("; Fitted to training runs by \"trainemu calibrate\". Give it to predict or search as --fitted.");
	}
	for (size_t i = 0; !status && i < runs.count; i++) {
		const struct emu_measured_run *run = &runs.list[i];

		print_section(&runs, i, &emu_gpu_keys, run->gpu, run->gpu->name);
		print_section(&runs, i, &emu_stack_keys, run->stack, run->stack->name);
	}
	free(runs.list);
	catalog_free(&catalog);
	return status;
}
