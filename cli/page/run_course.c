// SPDX-License-Identifier: MIT
/* Charts over a run's time. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/cli.h"
#include "cli/page/chart.h"
#include "cli/page/run.h"

#define MAX_BARS 200
#define MAX_MARKS 50
#define LEAST_NUMBER_GAP 4 /* percent */
#define HEADROOM 1.5	   /* over p90: a step that compiles would flatten all others */

struct mark {
	int64_t time;
	const char *text;
	bool fault;
};

struct marks {
	struct mark list[MAX_MARKS];
	size_t count, omitted;
};

static struct marks find_marks(const struct emu_record *record)
{
	const struct emu_record_change *change = record->changes;
	const struct emu_record_fault *fault = record->faults;
	size_t changes = record->nr_changes, faults = record->nr_faults;
	struct marks marks = {};

	while ((changes || faults) && marks.count < MAX_MARKS) {
		/* Changes must not crowd out the faults. */
		if (faults &&
		    (!changes || fault->time < change->time || faults >= MAX_MARKS - marks.count)) {
			marks.list[marks.count++] = (struct mark){ fault->time, fault->text, true };
			fault++;
			faults--;
		} else {
			marks.list[marks.count++] =
				(struct mark){ change->time, change->text, false };
			change++;
			changes--;
		}
	}
	marks.omitted = changes + faults + record->faults_omitted;
	return marks;
}

static void draw_marks(const struct chart *chart, const struct marks *marks, struct emu_span span)
{
	double numbered = -INFINITY;

	for (size_t i = 0; i < marks->count; i++) {
		const struct mark *mark = &marks->list[i];
		double place = axis_place(&chart->x, mark->time - span.start);
		bool room = place - numbered >= LEAST_NUMBER_GAP;

		if (mark->time < span.start || mark->time > span.end)
			continue;
		numbered = room ? place : numbered;
		chart_begin_group(chart, mark->fault ? "mark bad" : "mark", mark->text);
		chart_mark(chart, mark->time - span.start, room ? i + 1 : 0);
		chart_end_group(chart);
	}
}

static void list_marks(FILE *out, const struct marks *marks, int64_t start)
{
	if (!marks->count)
		return;
	fputs("<ol class=marks>\n", out);
	for (const struct mark *mark = marks->list; mark < marks->list + marks->count; mark++)
		page_put(out, mark->fault ? "li class=bad" : "li", "%s %s: %s",
			 mark->time < start ? "Before the first operation" : "At",
			 mark->time < start ? "" : as_time(mark->time - start).text, mark->text);
	fputs("</ol>\n", out);
	if (marks->omitted)
		page_put(out, "p class=note", "%zu more are in the record.", marks->omitted);
}

static struct axis time_axis(struct emu_span span)
{
	return (struct axis){ .max = MAX(span.end - span.start, 1), .spell = as_time };
}

/* The mean of @n steps from @first. */
static void draw_steps(const struct chart *chart, const struct run *run, size_t first, size_t n)
{
	const struct emu_steps *steps = &run->analysis.steps;
	double left = steps->step[first].span.start - run->analysis.run_use.span.start;
	double whole = steps->step[first + n - 1].span.end - steps->step[first].span.start;
	double right = left + 0.9 * whole, length = whole / n, exposed = 0, overlapped = 0;
	char tip[128];

	for (size_t i = first; i < first + n && run_has_split(run); i++) {
		exposed += (double)steps->step[i].exposed / n;
		overlapped += (double)steps->step[i].overlapped / n;
	}
	snprintf(tip, sizeof(tip), "%s %zu: %s", n > 1 ? "from step" : "step", first + 2,
		 as_time(length).text);
	chart_begin_group(chart, first + n <= steps->first_steady ? "warm-up" : "steady", tip);
	chart_box(chart, run_has_split(run) ? "compute" : "step", (struct point){ left, 0 },
		  (struct point){ right, length - exposed - overlapped });
	chart_box(chart, "overlapped", (struct point){ left, length - exposed - overlapped },
		  (struct point){ right, length - exposed });
	chart_box(chart, "exposed", (struct point){ left, length - exposed },
		  (struct point){ right, length });
	chart_end_group(chart);
}

static void write_steps(FILE *out, const struct run *run, const struct marks *marks)
{
	const struct emu_analysis *analysis = &run->analysis;
	size_t count = analysis->steps.count, per_bar = howmany(count, MAX_BARS);
	/* After a change or a fault, the longest steps are the point. */
	double ceiling = marks->count ? analysis->length.max :
					fmin(HEADROOM * analysis->length.p90, analysis->length.max);
	const struct chart chart = { out,
				     time_axis(analysis->run_use.span),
				     { .max = fmax(1.05 * ceiling, 1), .spell = as_time } };

	chart_begin(&chart, "The time of each step", 8);
	for (size_t first = 0; first < count; first += per_bar)
		draw_steps(&chart, run, first, MIN(per_bar, count - first));
	draw_marks(&chart, marks, analysis->run_use.span);
	chart_end(&chart);
	fputs("<p class=note>The time of each step, from the first operation on. Warm-up is pale.",
	      out);
	if (per_bar > 1)
		fprintf(out, " A bar is the mean of %zu steps.", per_bar);
	if (analysis->length.max > chart.y.max)
		fprintf(out, " The longest, of %s, does not fit.",
			as_time(analysis->length.max).text);
	fputs("</p>\n", out);
}

static void draw_bin(const struct chart *chart, const struct emu_use_bin *bin, int number,
		     bool rates)
{
	double width = chart->x.max / EMU_USE_BINS, left = number * width;
	char tip[128];

	if (!bin->sent && !bin->received && !bin->out && !bin->in)
		return;
	snprintf(tip, sizeof(tip), "%s sent, %s received", as_rate(bin->sent).text,
		 as_rate(bin->received).text);
	chart_begin_group(chart, "use", tip);
	chart_box(chart, "operation", (struct point){ left, 0 },
		  (struct point){ left + width, rates ? bin->sent : bin->out });
	chart_box(chart, "received", (struct point){ left, 0 },
		  (struct point){ left + width, -(rates ? bin->received : bin->in) });
	chart_end_group(chart);
}

/* Nothing tells the rate of a traced job's link. */
static void write_link_use(FILE *out, const struct run *run, const struct emu_link_use *use,
			   const struct marks *marks)
{
	bool rates = run->record.traced;
	struct chart chart = { out,
			       time_axis(use->span),
			       { .spell = rates ? as_rate : as_percent } };
	double busy[2] = {};

	for (const struct emu_use_bin *bin = use->bin; bin < use->bin + EMU_USE_BINS; bin++) {
		chart.y.max = rates ? fmax(chart.y.max, fmax(bin->sent, bin->received)) : 1;
		busy[0] += bin->out / EMU_USE_BINS;
		busy[1] += bin->in / EMU_USE_BINS;
	}
	if (!chart.y.max)
		return;
	chart.y.min = -chart.y.max;
	chart_begin(&chart, "Link use over time", 6);
	for (int i = 0; i < EMU_USE_BINS; i++)
		draw_bin(&chart, &use->bin[i], i, rates);
	draw_marks(&chart, marks, use->span);
	chart_end(&chart);
	if (rates)
		page_put(out, "p class=note",
			 "Link use, as bus bandwidth: sent above, received below.");
	else
		page_put(
			out, "p class=note",
			"Link use: how much of its time the NIC is busy, sending above (%.0f%% in all) and receiving below (%.0f%%).",
			100 * fmin(busy[0], 1), 100 * fmin(busy[1], 1));
}

void page_step_link_use(FILE *out, const struct run *run)
{
	const struct marks marks = find_marks(&run->record);

	write_link_use(out, run, &run->analysis.step_use, &marks);
}

void page_run_course(FILE *out, const struct run *run)
{
	const struct marks marks = find_marks(&run->record);

	if (!run->record.nr_ops && !marks.count && !run_has_steps(run))
		return;
	fputs("<h2>The whole run</h2>\n", out);
	if (run_has_steps(run))
		write_steps(out, run, &marks);
	if (run->record.nr_ops)
		write_link_use(out, run, &run->analysis.run_use, &marks);
	list_marks(out, &marks, run->analysis.run_use.span.start);
}
