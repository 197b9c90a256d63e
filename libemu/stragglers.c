// SPDX-License-Identifier: MIT
#include "libemu/stragglers.h"

#include <math.h>

#include "libemu/core/platform.h"
#include "libemu/node.h"
#include "libemu/random.h"

#define BISECTIONS 48
#define MEAN_STEPS 4096

/* What a standard normal number exceeds with this @chance. */
static double normal_above(double chance)
{
	double low = -10, high = 10;

	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		*(erfc(middle / M_SQRT2) / 2 > chance ? &low : &high) = middle;
	}
	return low;
}

/* The greatest of n uniform numbers is the nth root of one, so the peers need no draw each. */
int64_t emu_stragglers_draw(const struct emu_config *config, uint64_t step)
{
	const struct emu_stragglers_config *stragglers = &config->stragglers;
	double chance =
		-expm1(log(emu_uniform(stragglers->seed, step)) / emu_max(config->world - 1, 1));
	double factor;

	if (!stragglers->scale_ns)
		return 0;
	if (stragglers->distribution == EMU_DISTRIBUTION_EXPONENTIAL)
		factor = -log(chance);
	else if (stragglers->distribution == EMU_DISTRIBUTION_NORMAL)
		factor = fmax(normal_above(chance), 0);
	else
		factor = exp(normal_above(chance) * stragglers->sigma / EMU_ONCE);
	return llround(fmin(factor * stragglers->scale_ns, EMU_YEAR_NS));
}

int64_t emu_stragglers_mean_wait(const struct emu_config *config, const struct emu_op *op,
				 struct emu_placement placement)
{
	int steps = config->stragglers.scale_ns && !emu_op_paired(op) ? MEAN_STEPS : 0;
	int64_t delay = 0;
	double sum = 0;

	placement = emu_place(config, op, placement);
	for (size_t i = 0; i < config->nr_peers; i++)
		if (emu_placement_meets(op, placement, config->peers[i].first,
					config->peers[i].last))
			delay = emu_max(delay, config->peers[i].delay_ns);
	for (int step = 0; step < steps; step++)
		sum += emu_max(emu_stragglers_draw(config, step), delay);
	return steps ? llround(sum / steps) : delay;
}

static double greatest_excess(const struct emu_config *config, const struct emu_op *op,
			      const uint32_t *members)
{
	int64_t slowdown = EMU_ONCE;
	bool any = false;

	for (size_t i = 0; i < config->nr_peers; i++)
		any |= config->peers[i].slowdown > EMU_ONCE;
	for (uint32_t rank = 0; any && rank < op->ranks; rank++) {
		const struct emu_peer_config *peer = emu_config_peer(config, members[rank]);

		if (peer && emu_op_meets(op, rank))
			slowdown = emu_max(slowdown, peer->slowdown);
	}
	return (double)slowdown / EMU_ONCE - 1;
}

int64_t emu_stragglers_arrive(struct emu_stragglers *stragglers, const struct emu_config *config,
			      const struct emu_op *op, const uint32_t *members, int64_t time)
{
	/* A slow stage of a pipeline has longer passes instead. */
	double excess =
		emu_op_paired(op) && config->pp > 1 ? 0 : greatest_excess(config, op, members);
	double lag;

	stragglers->mark = stragglers->mark ?: time;
	stragglers->excess = fmax(stragglers->excess, excess);
	lag = excess * (stragglers->computed + emu_max(time - stragglers->mark, 0));
	if (!emu_op_paired(op) && op->ranks > 1) {
		/* Without an optimiser, each operation that the job waits for counts as a step. */
		if (!stragglers->steps && !stragglers->drawn && config->stragglers.scale_ns)
			stragglers->drawn = emu_stragglers_draw(config, stragglers->draws++);
		stragglers->drawn_met = true;
		lag = fmax(lag, stragglers->drawn);
	}
	return lag ? time + llround(fmin(lag, EMU_YEAR_NS)) : 0;
}

void emu_stragglers_waited(struct emu_stragglers *stragglers, int64_t since, int64_t until)
{
	since = emu_max(since, stragglers->mark);
	if (!stragglers->mark || until < since)
		return;
	stragglers->computed += since - stragglers->mark;
	stragglers->mark = until;
	/* In a wait for other groups, the straggler has as long a wait of its own. */
	if (stragglers->excess)
		stragglers->computed =
			fmax(stragglers->computed - (until - since) / stragglers->excess, 0);
	if (!stragglers->computed)
		stragglers->excess = 0;
	if (stragglers->drawn_met)
		stragglers->drawn = emu_max(stragglers->drawn - (until - since), 0);
	stragglers->drawn_met &= stragglers->drawn > 0;
}

void emu_stragglers_updated(struct emu_stragglers *stragglers, const struct emu_config *config)
{
	stragglers->steps = true;
	if (config->stragglers.scale_ns)
		stragglers->drawn = emu_stragglers_draw(config, stragglers->draws++);
	stragglers->drawn_met = false;
}
