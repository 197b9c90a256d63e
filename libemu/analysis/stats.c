// SPDX-License-Identifier: MIT
#include "libemu/analysis/stats.h"

#include <math.h>
#include <stdlib.h>

static int compare_values(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static double quantile(const double *sorted, size_t n, double share)
{
	double place = share * (n - 1);
	size_t below = place;

	if (below + 1 >= n)
		return sorted[n - 1];
	return sorted[below] + (place - below) * (sorted[below + 1] - sorted[below]);
}

struct emu_stats emu_stats_of(double *values, size_t n)
{
	double sum = 0, squares = 0;

	if (!n)
		return (struct emu_stats){ 0 };
	qsort(values, n, sizeof(*values), compare_values);
	for (size_t i = 0; i < n; i++)
		sum += values[i];
	for (size_t i = 0; i < n; i++)
		squares += pow(values[i] - sum / n, 2);
	return (struct emu_stats){
		.median = quantile(values, n, 0.5),
		.mean = sum / n,
		.min = values[0],
		.max = values[n - 1],
		.p10 = quantile(values, n, 0.1),
		.p90 = quantile(values, n, 0.9),
		.middle_min = values[n / 4],
		.middle_max = values[n - 1 - n / 4],
		.stdev = n > 1 ? sqrt(squares / (n - 1)) : 0,
	};
}

/* Hoare's selection: puts the value of @place there, and none greater before it. */
static void select_place(double *values, ptrdiff_t n, ptrdiff_t place)
{
	for (ptrdiff_t low = 0, high = n - 1; low < high;) {
		double pivot = values[place], swapped;
		ptrdiff_t i = low, k = high;

		while (i <= k) {
			while (values[i] < pivot)
				i++;
			while (pivot < values[k])
				k--;
			if (i > k)
				break;
			swapped = values[i];
			values[i++] = values[k];
			values[k--] = swapped;
		}
		low = k < place ? i : low;
		high = place < i ? k : high;
	}
}

double emu_median_of(double *values, size_t n)
{
	double below;

	select_place(values, (ptrdiff_t)n, (ptrdiff_t)n / 2);
	below = values[n % 2 ? n / 2 : 0];
	for (size_t i = 0; i < n / 2; i++)
		below = fmax(below, values[i]);
	return (below + values[n / 2]) / 2;
}
