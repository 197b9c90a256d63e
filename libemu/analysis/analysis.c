// SPDX-License-Identifier: MIT
#include "libemu/analysis/analysis.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

static void add_up_run(const struct emu_record *record, struct emu_analysis *analysis)
{
	for (size_t i = 0; i < record->nr_ops; i++) {
		const struct emu_record_op *op = &record->ops[i];

		analysis->sent += op->sent;
		analysis->received += op->received;
		analysis->invented[op->op.kind][op->invented]++;
	}
	if (record->end > record->start)
		analysis->cores = (double)record->cpu / (record->end - record->start);
}

static void add_up_steps(struct emu_analysis *analysis)
{
	const struct emu_steps *steps = &analysis->steps;
	double sent = 0, received = 0, cpu = 0, time = 0;

	if (!emu_steps_steady(steps))
		return;
	for (size_t i = steps->first_steady; i < steps->count; i++) {
		sent += steps->step[i].sent;
		received += steps->step[i].received;
		cpu += steps->step[i].cpu;
		time += emu_step_length(&steps->step[i]);
	}
	analysis->step_sent = sent / emu_steps_steady(steps);
	analysis->step_received = received / emu_steps_steady(steps);
	analysis->cores = cpu / time;
}

/* Of as many of the last steps as are steady. */
static int add_up_stages(const struct emu_record *record, struct emu_analysis *analysis)
{
	size_t count = MIN(MAX(emu_steps_steady(&analysis->steps), 1), record->nr_stages);
	double *times = calloc(2 * count + 1, sizeof(*times));

	if (!times)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		analysis->stage = record->stages[record->nr_stages - count + i];
		times[i] = analysis->stage.forward;
		times[count + i] = analysis->stage.backward;
	}
	analysis->stage.forward = (int64_t)emu_stats_of(times, count).median;
	analysis->stage.backward = (int64_t)emu_stats_of(times + count, count).median;
	free(times);
	return 0;
}

static double retimed_length(const struct emu_step *step)
{
	return step->retimed;
}

int emu_analyse(const struct emu_record *record, emu_op_timer *timer, struct emu_analysis *analysis)
{
	struct emu_steps *steps = &analysis->steps;
	size_t unmodelled = 0;

	*analysis = (struct emu_analysis){ 0 };
	if (emu_steps_find(record, steps) || emu_split_steps(record, steps, &analysis->split) ||
	    (!record->traced && emu_retime_steps(record, timer, steps, &unmodelled)) ||
	    emu_steps_stats(steps, emu_step_length, &analysis->length) ||
	    emu_steps_stats(steps, retimed_length, &analysis->retimed) ||
	    emu_trust_judge(record, steps, &analysis->verdict) || add_up_stages(record, analysis) ||
	    emu_op_table_make(record, &analysis->operations))
		return -ENOMEM;
	add_up_run(record, analysis);
	add_up_steps(analysis);
	if (!unmodelled)
		return 0;
	return emu_notes_add(&analysis->verdict.warnings, false,
			     "the model cannot time %zu of the operations; the modelled "
			     "step takes their measured time, less the host's delays",
			     unmodelled);
}

void emu_analysis_free(struct emu_analysis *analysis)
{
	free(analysis->steps.step);
	free(analysis->operations.row);
	emu_notes_free(&analysis->verdict.warnings);
}
