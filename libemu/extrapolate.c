// SPDX-License-Identifier: MIT
#include "libemu/extrapolate.h"

#include <math.h>

#include "libemu/core/platform.h"

static int64_t extend(int64_t first, int64_t second, double further)
{
	return llround(fmin(second + fmax(further * (second - first), 0), EMU_NEVER));
}

struct emu_op_time emu_extrapolate(const double xs[2], const struct emu_op_time times[2], double x)
{
	double further = (x - xs[1]) / (xs[1] - xs[0]);
	struct emu_op_time time = times[1];

	time.rank_ns = extend(times[0].rank_ns, time.rank_ns, further);
	time.all_ns = emu_max(extend(times[0].all_ns, time.all_ns, further), time.rank_ns);
	time.link_ns = extend(times[0].link_ns, time.link_ns, further);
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
