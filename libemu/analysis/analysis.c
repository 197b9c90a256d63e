// SPDX-License-Identifier: MIT
#include "libemu/analysis/analysis.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "libemu/analysis/estimates.h"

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

static int retime_steps(struct emu_replay *replay, struct emu_analysis *analysis)
{
	struct emu_steps *steps = &analysis->steps;
	struct emu_replayed_step *replayed = calloc(steps->count + 1, sizeof(*replayed));

	if (!replayed)
		return -ENOMEM;
	emu_replay_play(replay, (struct emu_replay_terms){}, replayed);
	for (size_t i = 0; i < steps->count; i++) {
		steps->step[i].retimed = replayed[i].length;
		steps->step[i].busy = replayed[i].busy;
	}
	free(replayed);
	return emu_steps_stats(steps, retimed_length, &analysis->retimed);
}

static int note_unmodelled(const struct emu_replay *replay, struct emu_analysis *analysis)
{
	size_t unmodelled = analysis->steps.count ? emu_replay_unmodelled(replay) : 0;

	if (!unmodelled)
		return 0;
	return emu_notes_add(&analysis->verdict.warnings, false,
			     "the model cannot time %zu of the operations; the modelled "
			     "step takes their measured time, less the host's delays",
			     unmodelled);
}

static double distance_from_typical(const struct emu_analysis *analysis,
				    const struct emu_step *step)
{
	return fabs(emu_step_length(step) - analysis->length.median) +
	       fabs(step->exposed - analysis->split.exposed);
}

static const struct emu_step *find_typical(const struct emu_analysis *analysis)
{
	const struct emu_steps *steps = &analysis->steps;
	const struct emu_step *typical = NULL;

	for (size_t i = steps->first_steady; i < steps->count; i++)
		if (!typical || distance_from_typical(analysis, &steps->step[i]) <
					distance_from_typical(analysis, typical))
			typical = &steps->step[i];
	return typical;
}

static void find_link_use(const struct emu_record *record, const struct emu_replay *replay,
			  struct emu_analysis *analysis)
{
	struct emu_span run = { record->nr_ops ? record->ops->issue : record->start, record->end };

	emu_link_use_find(&analysis->run_use, record, replay, run);
	emu_link_use_find(&analysis->step_use, record, replay,
			  analysis->typical ? analysis->typical->span : run);
}

/* All that needs the model, which a trace goes without. */
static int consult_model(const struct emu_record *record, const struct emu_order *by_end,
			 emu_op_timer *timer, struct emu_analysis *analysis)
{
	struct emu_replay *replay =
		record->traced ? NULL : emu_replay_create(record, &analysis->steps, by_end, timer);
	bool failed = (!record->traced && (!replay || retime_steps(replay, analysis))) ||
		      emu_trust_judge(record, &analysis->steps, &analysis->verdict) ||
		      (replay && note_unmodelled(replay, analysis)) ||
		      emu_estimate_remedies(record, replay, analysis);

	if (!failed)
		find_link_use(record, replay, analysis);
	emu_replay_destroy(replay);
	return failed ? -ENOMEM : 0;
}

int emu_analyse(const struct emu_record *record, emu_op_timer *timer, struct emu_analysis *analysis)
{
	struct emu_steps *steps = &analysis->steps;
	struct emu_order by_end;
	int err;

	*analysis = (struct emu_analysis){ 0 };
	if (emu_steps_find(record, steps) || emu_split_steps(record, steps, &analysis->split) ||
	    emu_steps_stats(steps, emu_step_length, &analysis->length) ||
	    add_up_stages(record, analysis))
		return -ENOMEM;
	analysis->typical = find_typical(analysis);
	add_up_run(record, analysis);
	add_up_steps(analysis);
	err = emu_order_ops(record, emu_key_of_end, &by_end)	      ?:
		      consult_model(record, &by_end, timer, analysis) ?:
		      emu_op_table_make(record, steps, &by_end, &analysis->operations);
	free(by_end.index);
	return err;
}

void emu_analysis_free(struct emu_analysis *analysis)
{
	free(analysis->steps.step);
	free(analysis->operations.row);
	emu_notes_free(&analysis->verdict.warnings);
}
