// SPDX-License-Identifier: MIT
#include "libemu/extrapolate.h"

#include <math.h>

#include "libemu/core/platform.h"

struct emu_op_time emu_extrapolate(const double *xs, const struct emu_op_time *times, int count,
				   double x)
{
	struct emu_op_time time = times[count - 1];
	double rank = 0, all = 0, link = 0;

	for (int i = 0; i < count; i++) {
		double weight = 1;

		for (int k = 0; k < count; k++)
			weight *= k == i ? 1 : (x - xs[k]) / (xs[i] - xs[k]);
		rank += weight * times[i].rank_ns;
		all += weight * times[i].all_ns;
		link += weight * times[i].link_ns;
	}
	time.rank_ns = llround(fmin(fmax(rank, time.rank_ns), EMU_NEVER));
	time.all_ns = llround(fmin(fmax(all, time.rank_ns), EMU_NEVER));
	time.link_ns = llround(fmin(fmax(link, time.link_ns), EMU_NEVER));
	return time;
}

struct emu_op emu_op_shrunk(const struct emu_op *op, uint32_t ranks)
{
	uint32_t distance = (op->rank + op->ranks - op->root) % op->ranks;
	int64_t elements = (int64_t)(op->bytes / op->width);
	struct emu_op shrunk = *op;

	shrunk.ranks = ranks;
	shrunk.root = 0;
	shrunk.rank = emu_min(emu_div_up((int64_t)distance * ranks, op->ranks), ranks - 1);
	shrunk.bytes = emu_div_up(elements * ranks, op->ranks) * op->width;
	return shrunk;
}
