// SPDX-License-Identifier: MIT
#include "cli/page/chart.h"

#include <math.h>

#include "cli/page/page.h"

#define MAX_X_TICKS 8
#define MAX_Y_TICKS 5
/* Between labels, in percent. The style hides some as the axis gets shorter. */
#define LEAST_GAP 10
#define LEAST_MEDIUM_GAP 18
#define LEAST_NARROW_GAP 30

struct ticks {
	double at[100 / LEAST_GAP + 1];
	size_t count;
};

double axis_place(const struct axis *axis, double value)
{
	double way = axis->logarithmic ? log(value / axis->min) / log(axis->max / axis->min) :
					 (value - axis->min) / (axis->max - axis->min);

	return 100 * fmin(fmax(way, 0), 1);
}

/* 1, 2 or 5 times a power of ten. */
static double round_up(double value)
{
	double power = pow(10, floor(log10(value)));

	return power * (value <= power ? 1 : value <= 2 * power ? 2 : value <= 5 * power ? 5 : 10);
}

static void add_tick(struct ticks *ticks, const struct axis *axis, double value)
{
	if (!ticks->count ||
	    axis_place(axis, value) - axis_place(axis, ticks->at[ticks->count - 1]) >= LEAST_GAP)
		ticks->at[ticks->count++] = value;
}

static struct ticks find_ticks(const struct axis *axis, int most)
{
	double step = round_up((axis->max - axis->min) / most), value;
	struct ticks ticks = {};

	for (size_t i = 0; i < axis->nr_ticks; i++)
		add_tick(&ticks, axis, axis->ticks[i]);
	for (int i = 0; !axis->ticks && !axis->logarithmic && i <= most; i++) {
		value = (ceil(axis->min / step) + i) * step;
		if (value <= axis->max)
			add_tick(&ticks, axis, value);
	}
	value = round_up(axis->min);
	while (!axis->ticks && axis->logarithmic && value > 0 && value <= axis->max &&
	       isfinite(value)) {
		add_tick(&ticks, axis, value);
		value = round_up(1.5 * value);
	}
	return ticks;
}

static struct figure label_of(const struct axis *axis, double value)
{
	return value ? axis->spell(fabs(value)) : (struct figure){ "0" };
}

static bool has_room(double place, double *last, double gap)
{
	if (place - *last < gap)
		return false;
	*last = place;
	return true;
}

void axis_write_x(FILE *out, const struct axis *axis)
{
	const struct ticks ticks = find_ticks(axis, MAX_X_TICKS);
	double medium = -INFINITY, narrow = -INFINITY;

	fputs("<div class=\"axis x\">", out);
	for (size_t i = 0; i < ticks.count; i++) {
		double place = axis_place(axis, ticks.at[i]);

		fprintf(out, "<span class=\"%s %s\" style=\"left:%.2f%%\">%s</span>",
			has_room(place, &medium, LEAST_MEDIUM_GAP) ? "" : "not-medium",
			has_room(place, &narrow, LEAST_NARROW_GAP) ? "" : "not-narrow", place,
			label_of(axis, ticks.at[i]).text);
	}
	fputs("</div>\n", out);
}

void chart_begin(const struct chart *chart, const char *name, int height_rem)
{
	const struct ticks ticks = find_ticks(&chart->y, MAX_Y_TICKS);

	fprintf(chart->out,
		"<figure><div class=plot style=\"grid-template-rows:%drem\"><div class=\"axis y\">",
		height_rem);
	for (size_t i = 0; i < ticks.count; i++)
		fprintf(chart->out, "<span style=\"bottom:%.2f%%\">%s</span>",
			axis_place(&chart->y, ticks.at[i]), label_of(&chart->y, ticks.at[i]).text);
	fprintf(chart->out, "</div>\n<svg role=img aria-label=\"%s\">\n", name);
	for (size_t i = 0; i < ticks.count; i++)
		chart_line(chart, "grid", (struct point){ chart->x.min, ticks.at[i] },
			   (struct point){ chart->x.max, ticks.at[i] });
}

void chart_end(const struct chart *chart)
{
	fputs("</svg></div>\n", chart->out);
	axis_write_x(chart->out, &chart->x);
	fputs("</figure>\n", chart->out);
}

void chart_begin_group(const struct chart *chart, const char *class, const char *tip)
{
	fprintf(chart->out, "<g class=\"%s\">", class);
	page_put(chart->out, "title", "%s", tip);
}

void chart_end_group(const struct chart *chart)
{
	fputs("</g>\n", chart->out);
}

/* SVG counts from the top. */
static struct point place(const struct chart *chart, struct point point)
{
	return (struct point){ axis_place(&chart->x, point.x),
			       100 - axis_place(&chart->y, point.y) };
}

void chart_box(const struct chart *chart, const char *class, struct point from, struct point to)
{
	const struct point a = place(chart, from), b = place(chart, to);

	if (a.y != b.y)
		fprintf(chart->out,
			"<rect class=%s x=%.2f%% y=%.2f%% width=%.2f%% height=%.2f%% />", class,
			a.x, fmin(a.y, b.y), fmax(b.x - a.x, 0), fabs(b.y - a.y));
}

void chart_line(const struct chart *chart, const char *class, struct point from, struct point to)
{
	const struct point a = place(chart, from), b = place(chart, to);

	fprintf(chart->out, "<line class=%s x1=%.2f%% y1=%.2f%% x2=%.2f%% y2=%.2f%% />", class, a.x,
		a.y, b.x, b.y);
}

void chart_dot(const struct chart *chart, struct point at, bool hollow)
{
	const struct point centre = place(chart, at);

	fprintf(chart->out, "<circle%s cx=%.2f%% cy=%.2f%% r=4 />", hollow ? " class=hollow" : "",
		centre.x, centre.y);
}

void chart_mark(const struct chart *chart, double x, size_t number)
{
	chart_line(chart, "mark", (struct point){ x, chart->y.min },
		   (struct point){ x, chart->y.max });
	if (number)
		fprintf(chart->out, "<text x=%.2f%% y=-3>%zu</text>", axis_place(&chart->x, x),
			number);
}
