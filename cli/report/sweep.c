// SPDX-License-Identifier: MIT
#include "cli/report/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "libemu/array.h"

static size_t count_points(const struct sweep *sweep)
{
	return sweep_runs(sweep) / sweep->repeats;
}

char *sweep_report_name(const struct sweep_report *report, size_t run, size_t omitted)
{
	const struct sweep *sweep = &report->sweep;
	const char *separator = "";
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (size_t i = 0; i < sweep->nr_varied; i++) {
		if (i == omitted)
			continue;
		fprintf(out, "%s%s=%s", separator, sweep->varied[i].key,
			sweep_value(sweep, run, i));
		separator = ", ";
	}
	return close_text(out, &text);
}

static void add_loss(struct sweep_report *report, size_t run, const struct outcome *outcome)
{
	const char *usual = outcome->kind == OUTCOME_FAILED ? "it failed" : "it has no steps";
	struct sweep_loss loss = { run, must(strdup(outcome->note ?: usual)) };

	must_succeed(EMU_APPEND(report->losses, report->nr_losses, &loss));
}

/* False, with nothing to free, unless it has ended well and has steps. */
static bool load_run(struct sweep_report *report, size_t run, bool with_page, struct digest *digest)
{
	struct outcome outcome = {};

	outcome_load(&report->sweep, run, &outcome, digest, with_page);
	if (outcome.kind == OUTCOME_PENDING)
		report->pending++;
	else if (!outcome.step_ns)
		add_loss(report, run, &outcome);
	if (!outcome.step_ns)
		digest_free(digest);
	free(outcome.note);
	return outcome.step_ns;
}

static int compare_steps(const void *a, const void *b)
{
	const struct digest *x = a, *y = b;

	return (x->step > y->step) - (x->step < y->step);
}

static size_t series_of(const struct sweep_report *report, size_t number)
{
	const struct sweep *sweep = &report->sweep;
	size_t stride = 1;

	if (report->world_key == sweep->nr_varied)
		return number;
	for (size_t i = report->world_key + 1; i < sweep->nr_varied; i++)
		stride *= sweep->varied[i].count;
	return number / (stride * sweep->varied[report->world_key].count) * stride +
	       number % stride;
}

/* Takes over the @count @repeats, and keeps the median; of two in the middle, the longer. */
static void add_point(struct sweep_report *report, size_t number, struct digest *repeats,
		      size_t count)
{
	struct digest *median = &repeats[count / 2];
	double samples = report->sweep.samples ?: 1;

	qsort(repeats, count, sizeof(*repeats), compare_steps);
	samples *= sweep_report_is_weak(report) ? median->replicas ?: 1 : 1;
	report->points[report->results.count] = (struct sweep_point){
		number,
		series_of(report, number),
		count,
		repeats[0].step,
		repeats[count - 1].step,
		.throughput = 1e9 * samples / digest_step(median),
	};
	free(median->name);
	median->name = sweep_report_name(report, number, MAX_VARIED);
	comparison_add(&report->results, median);
	for (size_t i = 0; i < count; i++)
		if (&repeats[i] != median)
			digest_free(&repeats[i]);
}

static void load_points(struct sweep_report *report)
{
	const struct sweep *sweep = &report->sweep;
	struct digest *repeats = must(calloc(sweep->repeats, sizeof(*repeats)));

	report->points = must(calloc(count_points(sweep), sizeof(*report->points)));
	for (size_t number = 0; number < count_points(sweep); number++) {
		size_t count = 0;

		for (size_t run = number; run < sweep_runs(sweep); run += count_points(sweep))
			count += load_run(report, run, comparison_has_room(&report->results),
					  &repeats[count]);
		if (count)
			add_point(report, number, repeats, count);
	}
	free(repeats);
}

static void find_efficiencies(struct sweep_report *report)
{
	struct base {
		double world, per_rank;
	} *bases = must(calloc(count_points(&report->sweep), sizeof(*bases)));
	const struct digest *digests = report->results.digests;
	struct sweep_point *points = report->points;

	for (size_t i = 0; i < report->results.count; i++) {
		struct base *base = &bases[points[i].series];

		if (!base->world || digests[i].world < base->world)
			*base = (struct base){ digests[i].world,
					       points[i].throughput / digests[i].world };
	}
	for (size_t i = 0; i < report->results.count; i++) {
		const struct base *base = &bases[points[i].series];

		points[i].efficiency = points[i].throughput / digests[i].world / base->per_rank;
		points[i].scaled = digests[i].world > base->world;
	}
	free(bases);
}

int sweep_report_load(struct sweep_report *report, const char *dir)
{
	struct sweep *sweep = &report->sweep;

	*report =
		(struct sweep_report){ .sweep = { dir, .options = must(json_object_new_array()) } };
	if (sweep_read(sweep))
		return -1;
	while (report->world_key < sweep->nr_varied &&
	       strcasecmp(sweep_full_key(sweep->varied[report->world_key].key), "cluster.world") !=
		       0)
		report->world_key++;
	load_points(report);
	if (sweep_report_scales(report))
		find_efficiencies(report);
	return 0;
}

void sweep_report_free(struct sweep_report *report)
{
	for (size_t i = 0; i < report->nr_losses; i++)
		free(report->losses[i].why);
	free(report->losses);
	free(report->points);
	comparison_free(&report->results);
	sweep_free(&report->sweep);
}

char *sweep_report_sentence(const struct sweep_report *report)
{
	const struct digest *digests = report->results.digests;
	size_t count = report->results.count, worst = count;

	for (size_t i = 0; i < count; i++)
		if (report->points[i].scaled &&
		    (worst == count ||
		     report->points[i].efficiency <= report->points[worst].efficiency))
			worst = i;
	if (worst == count)
		return comparison_sentence(&report->results);
	return format_text("Scaling efficiency is at worst %.0f%%, with %s%s. %s",
			   100 * report->points[worst].efficiency, digests[worst].name,
			   digests[worst].trusted ? "" : ", which is not trusted",
			   digests[worst].bottleneck ?: "");
}

void sweep_report_print(const struct sweep_report *report)
{
	printf("%9s  %10s  %-7s  %-14s  %s\n", "step", "efficiency", "trusted", "bottleneck",
	       "settings");
	for (size_t i = 0; i < report->results.count; i++) {
		const struct digest *digest = &report->results.digests[i];

		printf("%9s  %10s  %-7s  %-14s  ", as_time(digest->step).text,
		       sweep_report_scales(report) ? as_percent(report->points[i].efficiency).text :
						     "-",
		       digest->trusted ? "yes" : "NO", digest->limit ?: "-");
		put_text(stdout, digest->name, FOR_TERMINAL);
		putchar('\n');
	}
	print_sentence(sweep_report_sentence(report));
	if (report->nr_losses || report->pending)
		printf("Of %zu runs, %zu gave no step and %zu are pending.\n",
		       sweep_runs(&report->sweep), report->nr_losses, report->pending);
}
