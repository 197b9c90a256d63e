// SPDX-License-Identifier: MIT
#include "libemu/predict/events.h"

#include <math.h>

void emu_list_event(struct emu_predictor *predictor, struct emu_merged_event event)
{
	struct emu_events *events = predictor->events;

	if (!events || !event.count || !event.time)
		return;
	for (size_t i = 0; i < events->count; i++) {
		struct emu_merged_event *like = &events->list[i];

		if (!strcmp(like->name, event.name) && like->activity == event.activity &&
		    like->ranks == event.ranks && like->bytes == event.bytes &&
		    like->time == event.time) {
			like->count += event.count;
			return;
		}
	}
	if (events->count < EMU_MAX_EVENTS)
		events->list[events->count++] = event;
}

/* NCCL gives a group that has only a part of a node fewer channels, and a pair the fewest. */
static double efficiency(const struct emu_job *job, enum emu_way way, uint32_t ranks)
{
	const struct emu_stack *stack = &job->stack;
	double node = (double)job->gpu.per_node;

	if (way != EMU_WAY_INSIDE)
		return way == EMU_WAY_RDMA ? stack->between : 1;
	return stack->inside * (1 - (1 - stack->pairs) * fmax(node - ranks, 0) / fmax(node - 2, 1));
}

double emu_time_collective(struct emu_predictor *predictor, enum emu_activity activity,
			   struct emu_traffic traffic, double bytes, double count)
{
	enum emu_way way;
	double time;

	if (traffic.ranks.count < 2 || !bytes)
		return 0;
	time = emu_network_time(&predictor->network, traffic, bytes, &way);
	time /= efficiency(predictor->job, way, traffic.ranks.count);
	if (predictor->events)
		emu_list_event(predictor, (struct emu_merged_event){ emu_op_name(traffic.kind),
								     activity, traffic.ranks.count,
								     bytes, time, count });
	return time;
}

double emu_exposed(const struct emu_predictor *predictor, double time, double cover)
{
	double hidden = predictor->strategy.overlap ? fmin(time, cover) : 0;

	return time - hidden * (1 - predictor->job->stack.contention);
}

/*
 * A dense parameter's replicas lie along three axes, and an expert's along two. If parallel.order
 * puts another axis between those, they are taken to be spread evenly over as many ranks.
 */
static struct emu_ranks all_replicas(const struct emu_predictor *predictor, bool expert)
{
	const struct emu_strategy *strategy = &predictor->strategy;
	const int64_t sizes[EMU_AXES] = { [EMU_AXIS_CONTEXT] = strategy->cp,
					  [EMU_AXIS_EXPERT] = expert ? 1 : strategy->ep,
					  [EMU_AXIS_DATA] = strategy->dp / strategy->ep };
	int64_t count = 1, span = 1;

	for (enum emu_axis_kind axis = 0; axis < EMU_AXES; axis++) {
		if (sizes[axis] < 2)
			continue;
		count *= sizes[axis];
		span = emu_max(span, sizes[axis] * predictor->strides[axis]);
	}
	return (struct emu_ranks){ count, span / count };
}

struct emu_ranks emu_shard_ranks(const struct emu_predictor *predictor, bool expert)
{
	const struct emu_strategy *strategy = &predictor->strategy;

	return (struct emu_ranks){ expert ? emu_expert_shards(strategy) : strategy->shards,
				   all_replicas(predictor, expert).stride };
}

struct emu_ranks emu_replica_ranks(const struct emu_predictor *predictor, bool expert)
{
	struct emu_ranks shards = emu_shard_ranks(predictor, expert);

	return (struct emu_ranks){ all_replicas(predictor, expert).count / shards.count,
				   shards.stride * shards.count };
}
