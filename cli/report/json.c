// SPDX-License-Identifier: MIT
/* report.json, which docs/reports.md describes. */
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/report/advice.h"
#include "cli/report/facts.h"
#include "cli/report/tree.h"
#include "cli/cli.h"

#define MAX_ROWS 1000 /* a job whose sizes vary has a row for each operation */

/* Otherwise null. */
static struct json_object *add_object_if(bool known, struct json_object *parent, const char *key)
{
	return known ? add_object(parent, key) : add(parent, key, NULL);
}

static void add_verdict(struct json_object *root, const struct run *run)
{
	const struct emu_notes *notes = &run->analysis.verdict.warnings;
	struct json_object *warnings;

	add_bool(root, "trusted", run_is_trusted(run));
	add_bool(root, "partial", !run->record.exit_reason);
	warnings = add_array(root, "warnings");
	for (size_t i = 0; i < notes->count; i++)
		add_text(warnings, NULL, notes->note[i].text);
}

static void add_step(struct json_object *root, const struct run *run)
{
	const struct emu_stats *length = &run->analysis.length;
	struct json_object *step = add_object_if(run_has_steps(run), root, "step_ms");

	if (!step)
		return;
	add_ms(step, "median", length->median);
	add_ms(step, "mean", length->mean);
	add_ms(step, "min", length->min);
	add_ms(step, "max", length->max);
	add_ms(step, "p10", length->p10);
	add_ms(step, "p90", length->p90);
	add_ms(step, "stdev", length->stdev);
}

static void add_split(struct json_object *root, const struct run *run)
{
	struct json_object *split = add_object_if(run_has_split(run), root, "split_ms");

	if (!split)
		return;
	add_ms(split, "compute", run->analysis.split.compute);
	add_ms(split, "overlapped", run->analysis.split.overlapped);
	add_ms(split, "exposed", run->analysis.split.exposed);
}

static void add_model(struct json_object *root, const struct run *run)
{
	bool known = run_has_steps(run) && !run->record.traced;

	add_ms(root, "modelled_step_ms", known ? run->analysis.retimed.median : NAN);
	add_ms(root, "host_effect_ms", known ? run->analysis.verdict.host_ns : NAN);
}

static void add_steps(struct json_object *root, const struct emu_steps *steps)
{
	static const char *const methods[] = {
		[EMU_STEPS_NONE] = "none",
		[EMU_STEPS_OPTIMIZER] = "optimizer",
		[EMU_STEPS_PATTERN] = "pattern",
	};
	struct json_object *json = add_object(root, "steps");

	add_text(json, "method", methods[steps->method]);
	add_count(json, "total", steps->seen);
	add_count(json, "warm_up", steps->seen - emu_steps_steady(steps));
	add_count(json, "steady", emu_steps_steady(steps));
	add_count(json, "optimizers", steps->nr_optimizers);
	add_count(json, "pattern_length", steps->pattern_length);
}

static void add_bytes(struct json_object *root, const struct run *run)
{
	struct json_object *bytes = add_object(root, "bytes");
	bool known = !run->record.traced;

	add_count(bytes, "sent", known ? run->analysis.sent : NAN);
	add_count(bytes, "received", known ? run->analysis.received : NAN);
	known &= run_has_steps(run);
	add_count(bytes, "sent_per_step", known ? run->analysis.step_sent : NAN);
	add_count(bytes, "received_per_step", known ? run->analysis.step_received : NAN);
}

static void add_usage(struct json_object *root, const struct run *run)
{
	const struct emu_record *record = &run->record;
	struct json_object *rank = add_object(root, "rank");
	struct json_object *daemon = add_object(root, "daemon");

	add_count(rank, "number", record->rank);
	add_number(rank, "cpu_cores", record->traced ? NAN : run->analysis.cores, 4);
	add_number(rank, "cpu_s", record->traced ? NAN : record->cpu / 1e9, 6);
	add_count(rank, "peak_memory_bytes", record->peak_bytes);
	add_count(rank, "scratch_bytes", record->scratch_bytes);
	add_number(daemon, "cpu_s", record->daemon_cpu / 1e9, 6);
	add_count(daemon, "peak_memory_bytes", record->daemon_peak_bytes);
}

static void add_invented(struct json_object *root, const struct emu_analysis *analysis)
{
	struct json_object *list = add_array(root, "invented"), *entry;

	for (int kind = 0; kind <= EMU_OP_KINDS; kind++) {
		for (int how = EMU_INVENTED_NOTHING + 1; how < EMU_INVENTIONS; how++) {
			if (!analysis->invented[kind][how])
				continue;
			entry = add_object(list, NULL);
			add_text(entry, "op", emu_op_name(kind));
			add_text(entry, "values", emu_invention_name(how));
			add_count(entry, "count", analysis->invented[kind][how]);
		}
	}
}

static void add_operations(struct json_object *root, const struct run *run)
{
	const struct emu_op_table *table = &run->analysis.operations;
	struct json_object *list = add_array(root, "operations");
	size_t shown = MIN(table->count, MAX_ROWS);

	for (size_t i = 0; i < shown; i++) {
		const struct emu_op_row *row = &table->row[i];
		struct json_object *entry = add_object(list, NULL);
		bool timed = emu_op_timed(&run->record, row->first);

		add_text(entry, "op", emu_op_name(row->first->op.kind));
		add_count(entry, "bytes", row->first->op.bytes);
		add_count(entry, "group", row->first->group);
		add_count(entry, "ranks", row->first->op.ranks);
		add_count(entry, "count", row->count);
		add_ms(entry, "median_ms", timed ? row->median_ns : NAN);
		add_ms(entry, "total_ms", timed ? row->total_ns : NAN);
		add_ms(entry, "exposed_per_step_ms", run_has_split(run) ? row->exposed_ns : NAN);
		add_count(entry, "bus_bits_per_s", timed ? row->bus_bits_per_s : NAN);
	}
	add_count(root, "operations_omitted", table->count - shown);
}

static void add_nccl(struct json_object *root, const struct emu_record_nccl *nccl)
{
	struct json_object *json = add_object_if(nccl->version, root, "nccl");
	struct json_object *overrides;

	if (!json)
		return;
	add_text(json, "version", nccl->version);
	add_bool(json, "thinning", nccl->thinning);
	add_count(json, "messages", nccl->messages);
	add_count(json, "unexpected_sizes", nccl->unexpected_sizes);
	overrides = add_array(json, "overrides");
	for (size_t i = 0; i < nccl->nr_overrides; i++)
		add_text(overrides, NULL, nccl->overrides[i]);
}

static void add_pipeline(struct json_object *root, const struct run *run)
{
	const struct emu_record_stage *stage = &run->analysis.stage;
	struct json_object *json = add_object_if(run->record.nr_stages, root, "pipeline");

	if (!json)
		return;
	add_count(json, "stage", stage->stage);
	add_ms(json, "forward_ms", stage->forward);
	add_ms(json, "backward_ms", stage->backward);
	add_bool(json, "assumed", stage->assumed);
}

static void add_job(struct json_object *root, const struct emu_record *record)
{
	struct json_object *command = add_array(root, "command"), *ending;

	for (size_t i = 0; i < record->nr_arguments; i++)
		add_text(command, NULL, record->command[i]);
	add_text(root, "torch", record->torch);
	add_number(root, "duration_s", (record->end - record->start) / 1e9, 6);
	if (!record->exit_reason) {
		add(root, "exit", NULL);
		return;
	}
	ending = add_object(root, "exit");
	add_count(ending, "status", record->exit_status);
	add_text(ending, "reason", record->exit_reason);
}

void report_write_json(FILE *out, const struct run *run)
{
	struct json_object *root = must(json_object_new_object());
	char *bottleneck = report_bottleneck(run);

	add_count(root, "format", REPORT_FORMAT);
	add_text(root, "version", run->record.version);
	add_count(root, "world", run->record.config.world);
	add_count(root, "real_ranks", run->record.real_ranks);
	add_text(root, "engine", run->record.engine);
	add_text(root, "mode", run->record.mode);
	add_verdict(root, run);
	add_step(root, run);
	add_split(root, run);
	add_model(root, run);
	add_advice(root, &run->analysis.estimates, bottleneck, "estimates_ms", 1e6);
	add_steps(root, &run->analysis.steps);
	add_bytes(root, run);
	add_usage(root, run);
	add_job(root, &run->record);
	add_nccl(root, &run->record.nccl);
	add_pipeline(root, run);
	add(root, "config", must(emu_config_to_json(&run->record.config)));
	add_invented(root, &run->analysis);
	add_operations(root, run);
	write_tree(out, root);
	free(bottleneck);
}
