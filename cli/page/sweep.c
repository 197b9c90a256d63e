// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/cli.h"
#include "cli/page/chart.h"
#include "cli/page/page.h"

#define MAX_SERIES 8 /* the style has as many colours */
#define MAX_LOSSES 100

/* The points that are drawn, by world. */
struct curves {
	const struct sweep_report *report;
	size_t *order;
	double *worlds;
	size_t count;
	size_t firsts[MAX_SERIES]; /* each series' point with the smallest world */
	size_t nr_series;
	bool more;
};

static int compare_worlds(const void *a, const void *b, void *digests)
{
	size_t x = *(const size_t *)a, y = *(const size_t *)b;
	const struct digest *digest = digests;

	return (digest[x].world > digest[y].world) - (digest[x].world < digest[y].world) ?:
		       (x > y) - (x < y);
}

static void find_curves(struct curves *curves, const struct sweep_report *report)
{
	size_t count = MIN(report->results.count, MAX_COMPARED);

	*curves = (struct curves){ report, must(calloc(count, sizeof(size_t))),
				   must(calloc(count, sizeof(double))), .count = count };
	for (size_t i = 0; i < count; i++)
		curves->order[i] = i;
	qsort_r(curves->order, count, sizeof(size_t), compare_worlds, report->results.digests);
	for (size_t i = 0; i < count; i++) {
		size_t point = curves->order[i], series = 0;

		curves->worlds[i] = report->results.digests[point].world;
		while (series < curves->nr_series &&
		       report->points[curves->firsts[series]].series !=
			       report->points[point].series)
			series++;
		if (series == MAX_SERIES)
			curves->more = true;
		else if (series == curves->nr_series)
			curves->firsts[curves->nr_series++] = point;
	}
}

static struct figure as_number(double value)
{
	static const char *const suffixes[] = { "", "k", "M", "G", "T" };
	struct figure figure;
	size_t i = 0;

	for (; value >= 1e4 && i < 4; i++)
		value /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%.4g%s", value, suffixes[i]);
	return figure;
}

static struct figure as_world(double value)
{
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "%.0f", value);
	return figure;
}

/* Without the samples, throughput is that of the first point times something. */
static double throughput_of(const struct curves *curves, size_t point)
{
	const struct sweep_point *points = curves->report->points;

	return points[point].throughput /
	       (curves->report->sweep.samples ? 1 : points[curves->order[0]].throughput);
}

static double efficiency_of(const struct curves *curves, size_t point)
{
	return curves->report->points[point].efficiency;
}

typedef double point_value(const struct curves *curves, size_t point);

static void draw_series(const struct chart *chart, const struct curves *curves, size_t series,
			point_value *value)
{
	const struct sweep_report *report = curves->report;
	struct point before = {};
	char class[32];

	snprintf(class, sizeof(class), "s%zu", series);
	for (size_t i = curves->count; i--;) {
		size_t point = curves->order[i];
		const struct digest *digest = &report->results.digests[point];
		struct point at = { curves->worlds[i], value(curves, point) };
		char *tip;

		if (report->points[point].series != report->points[curves->firsts[series]].series)
			continue;
		tip = format_text("%.*s: %s", MAX_NAME, digest->name, chart->y.spell(at.y).text);
		chart_begin_group(chart, class, tip);
		if (before.x)
			chart_line(chart, class, at, before);
		chart_dot(chart, at, !digest->trusted);
		chart_end_group(chart);
		before = at;
		free(tip);
	}
}

static void draw_curves(const struct chart *chart, const struct curves *curves, const char *name,
			point_value *value, double ideal_first, double ideal_last)
{
	fprintf(chart->out, "<section><h2>%s</h2>\n", name);
	chart_begin(chart, name, 13);
	chart_line(chart, "ideal", (struct point){ chart->x.min, ideal_first },
		   (struct point){ chart->x.max, ideal_last });
	for (size_t series = 0; series < curves->nr_series; series++)
		draw_series(chart, curves, series, value);
	chart_end(chart);
	fputs("</section>\n", chart->out);
}

static void write_charts(FILE *out, const struct curves *curves)
{
	const struct axis worlds = { curves->worlds[0], curves->worlds[curves->count - 1],
				     as_world,		true,
				     curves->worlds,	curves->count };
	struct chart efficiency = { out, worlds, { .max = 1, .spell = as_percent } };
	struct chart throughput = { out, worlds, { INFINITY, 0, as_number, .logarithmic = true } };
	double ideal = 0;

	for (size_t i = 0; i < curves->count; i++) {
		double value = throughput_of(curves, curves->order[i]);

		efficiency.y.max = fmax(efficiency.y.max, efficiency_of(curves, curves->order[i]));
		throughput.y.min = fmin(throughput.y.min, value / 1.1);
		throughput.y.max = fmax(throughput.y.max, value);
		ideal = curves->worlds[i] == worlds.min ? fmax(ideal, value) : ideal;
	}
	throughput.y.max = fmax(throughput.y.max, ideal * worlds.max / worlds.min);
	fputs("<div class=pair>", out);
	draw_curves(&efficiency, curves, "Scaling efficiency, by ranks", efficiency_of, 1, 1);
	draw_curves(&throughput, curves,
		    curves->report->sweep.samples ? "Samples a second, by ranks" :
						    "Relative throughput, by ranks",
		    throughput_of, ideal, ideal * worlds.max / worlds.min);
	fputs("</div>\n", out);
}

static void write_legend(FILE *out, const struct curves *curves)
{
	const struct sweep_report *report = curves->report;

	fputs("<p class=keys>", out);
	page_key(out, "ideal", "ideal");
	for (size_t series = 0; series < curves->nr_series; series++) {
		char class[32], *name = sweep_report_name(
					report, report->points[curves->firsts[series]].number,
					report->world_key);

		snprintf(class, sizeof(class), "s%zu", series);
		page_key(out, class, *name ? name : "emulated");
		free(name);
	}
	fputs("</p>\n", out);
	page_put(
		out, "p class=note",
		"%s Efficiency is the throughput of a rank, over that in the curve's smallest world. A hollow point is not trusted, and has the modelled step if the host was too slow.%s",
		!report->sweep.samples ?
			"Weak scaling is assumed: each replica keeps its batch. If the job keeps its global batch, give the sweep --samples-per-step." :
		report->sweep.weak ? "Weak scaling: each replica keeps its batch." :
				     "Strong scaling: the global batch stays.",
		curves->more ? " Further curves are left out." : "");
}

static void write_curves(FILE *out, const struct sweep_report *report)
{
	struct curves curves;

	find_curves(&curves, report);
	if (curves.worlds[0] < curves.worlds[curves.count - 1]) {
		write_charts(out, &curves);
		write_legend(out, &curves);
	}
	free(curves.order);
	free(curves.worlds);
}

static void write_points(FILE *out, const struct sweep_report *report)
{
	fputs("<h2>Results</h2>\n", out);
	page_begin_table(out, (const char *const[]){ "settings", "repeats", "shortest", "median",
						     "longest", "samples/s", "efficiency", NULL });
	for (size_t i = 0; i < MIN(report->results.count, MAX_COMPARED); i++) {
		const struct sweep_point *point = &report->points[i];

		fputs("<tr>", out);
		page_put(out, "td class=prose", "%.*s", MAX_NAME, report->results.digests[i].name);
		fprintf(out, "<td>%zu<td>%s<td>%s<td>%s<td>%s<td>%s\n", point->repeats,
			as_time(point->shortest).text,
			as_time(report->results.digests[i].step).text, as_time(point->longest).text,
			report->sweep.samples ? as_number(point->throughput).text : "-",
			point->efficiency ? as_percent(point->efficiency).text : "-");
	}
	page_end_table(out);
}

static void write_losses(FILE *out, const struct sweep_report *report)
{
	fputs("<h2>Runs without a result</h2>\n<ul>\n", out);
	for (size_t i = 0; i < MIN(report->nr_losses, MAX_LOSSES); i++) {
		char *name = sweep_report_name(report, report->losses[i].run, MAX_VARIED);

		page_put(out, "li", "Run %zu, %s: %s", report->losses[i].run + 1, name,
			 report->losses[i].why);
		free(name);
	}
	fputs("</ul>\n", out);
}

void page_sweep(FILE *out, const struct sweep_report *report)
{
	char *sentence = sweep_report_sentence(report);

	fprintf(out, "<h1>A sweep of %zu runs\n", sweep_runs(&report->sweep));
	if (report->pending)
		page_put(out, "span class=\"badge bad\"", "partial: %zu pending", report->pending);
	if (report->nr_losses)
		page_put(out, "span class=\"badge bad\"", "%zu without a result",
			 report->nr_losses);
	fputs("</h1>\n", out);
	if (sentence)
		page_put(out, "p class=lead", "%s", sentence);
	free(sentence);
	if (report->results.count && sweep_report_scales(report))
		write_curves(out, report);
	if (report->results.count) {
		page_compared(out, &report->results);
		write_points(out, report);
	}
	if (report->nr_losses)
		write_losses(out, report);
	if (report->results.count)
		page_folded(out, &report->results);
}
