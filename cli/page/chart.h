/* SPDX-License-Identifier: MIT */
/* Charts whose places are all percentages, so that they fit any width and their text keeps its
 * size. */
#ifndef CLI_PAGE_CHART_H
#define CLI_PAGE_CHART_H

#include <stdbool.h>

#include "cli/report/text.h"

struct axis {
	double min, max;
	struct figure (*spell)(double value);
	bool logarithmic;
	const double *ticks; /* rising; or NULL, for round numbers */
	size_t nr_ticks;
};

struct chart {
	FILE *out;
	struct axis x, y;
};

struct point {
	double x, y;
};

/* From 0 to 100, whatever @value is. */
double axis_place(const struct axis *axis, double value);
void axis_write_x(FILE *out, const struct axis *axis);

/* @name and each @class are our own. */
void chart_begin(const struct chart *chart, const char *name, int height_rem);
void chart_end(const struct chart *chart);

/* What is drawn until its end has @class, and @tip under the pointer. */
void chart_begin_group(const struct chart *chart, const char *class, const char *tip);
void chart_end_group(const struct chart *chart);

void chart_box(const struct chart *chart, const char *class, struct point from, struct point to);
void chart_line(const struct chart *chart, const char *class, struct point from, struct point to);
void chart_dot(const struct chart *chart, struct point at, bool hollow);
/* @number may be 0, for none. */
void chart_mark(const struct chart *chart, double x, size_t number);

#endif
