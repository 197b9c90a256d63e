// SPDX-License-Identifier: MIT
/* The events that a stage has once in a step: the replicas' exchange, and the update. */
#include "libemu/predict/events.h"

#include <math.h>

#include "libemu/predict/profile.h"

struct exchange {
	double time;
	double last; /* of that, the bucket that nothing can hide */
};

struct ends {
	struct emu_predictor *predictor;
	const struct emu_hand *hand;
	double parameters[2]; /* dense ones, and experts' */
	double owned;
	double units; /* in which FSDP and an overlapping optimiser move them */
	struct exchange reduction, gathering;
};

static void add_exchange(struct ends *ends, struct exchange *exchange, struct emu_traffic traffic,
			 double bytes)
{
	struct emu_predictor *predictor = ends->predictor;
	double bucket = predictor->job->stack.bucket, time;
	double buckets = predictor->strategy.zero >= 2 ? ends->units :
			 !predictor->strategy.overlap  ? 1 :
			 bucket			       ? ceil(bytes / bucket) :
							 ends->units;

	if (!bytes)
		return;
	time = emu_time_collective(predictor, EMU_ACTIVITY_DATA, traffic, bytes / buckets,
				   buckets * ends->hand->count);
	exchange->time += buckets * time;
	exchange->last += time ? time + predictor->network.delay_s : 0;
}

static void add_replicas(struct ends *ends, bool expert)
{
	const struct emu_strategy *strategy = &ends->predictor->strategy;
	struct emu_ranks shards = emu_shard_ranks(ends->predictor, expert);
	uint32_t width = emu_reduce_bytes(ends->predictor);
	double parameters = ends->parameters[expert];
	int64_t in_passes = emu_zero_in_passes(strategy);

	if (!in_passes)
		add_exchange(ends, &ends->reduction,
			     (struct emu_traffic){ EMU_OP_REDUCE_SCATTER, shards, width },
			     parameters * width);
	add_exchange(ends, &ends->reduction,
		     (struct emu_traffic){ EMU_OP_ALL_REDUCE,
					   emu_replica_ranks(ends->predictor, expert), width },
		     parameters * width / shards.count);
	if (in_passes < 3)
		add_exchange(ends, &ends->gathering,
			     (struct emu_traffic){ EMU_OP_ALL_GATHER, shards, 1 },
			     parameters * emu_element_bytes(strategy));
}

/* Interleaved, all chunks but one are done with before the last round of micro-batches is. */
static double exposed(const struct ends *ends, struct exchange exchange,
		      const struct emu_pass *pass)
{
	const struct emu_strategy *strategy = &ends->predictor->strategy;
	double rounds = 1 + (1 - 1.0 / strategy->chunks) * (strategy->pp - 1);
	double cover = pass->total * rounds * (1 - 1 / ends->units);
	double late = exchange.time ? ends->predictor->network.delay_s : 0;

	return exchange.last +
	       emu_exposed(ends->predictor, fmax(exchange.time + late - exchange.last, 0), cover);
}

static double update_time(const struct ends *ends)
{
	struct emu_predictor *predictor = ends->predictor;
	const struct emu_job *job = predictor->job;
	double time = emu_traffic_time(&job->gpu, job->stack.update_traffic * ends->owned);
	double swapped =
		emu_optimizer_bytes(&job->stack, &predictor->strategy) + job->stack.gradient_bytes;

	if (job->profiles)
		time *= emu_profile_for(job->profiles, &predictor->strategy)->update_pace;
	else
		time += job->stack.step_host;
	/* Each part's state comes in while the last one's goes out. */
	if (predictor->strategy.swap)
		time = fmax(time, swapped * ends->owned / job->gpu.host_rate);
	time *= predictor->network.slowdown;
	emu_list_event(predictor,
		       (struct emu_merged_event){ "update", EMU_ACTIVITY_UPDATE, .time = time,
						  .count = ends->hand->count });
	return time;
}

void emu_time_step_ends(struct emu_predictor *predictor, const struct emu_hand *hand,
			struct emu_stage *stage)
{
	const struct emu_strategy *strategy = &predictor->strategy;
	struct ends ends = { .predictor = predictor, .hand = hand };
	double gathering;

	for (enum emu_part part = 0; part < EMU_PARTS; part++) {
		const struct emu_work *work = &predictor->works[part];

		ends.parameters[false] += hand->parts[part] * work->parameters;
		ends.parameters[true] += hand->parts[part] * work->expert_parameters;
		ends.owned += hand->parts[part] * emu_owned_parameters(strategy, work);
		ends.units += work->parameters ? hand->parts[part] : 0;
	}
	ends.units = fmax(ends.units, 1);
	add_replicas(&ends, false);
	if (ends.parameters[true])
		add_replicas(&ends, true);
	stage->update = update_time(&ends);
	gathering = exposed(&ends, ends.gathering, &stage->passes[EMU_FORWARD]);
	/* FSDP gathers before a pass, and a sharded optimiser after its update. */
	stage->opening = strategy->zero >= 2 ? gathering : 0;
	stage->spreading = gathering - stage->opening;
	stage->stale = strategy->pipelined_updates ? ends.reduction.time + ends.gathering.time : 0;
	stage->closing = strategy->pipelined_updates ?
				 predictor->job->stack.contention * ends.reduction.time :
				 exposed(&ends, ends.reduction, &stage->passes[EMU_BACKWARD]);
}

double emu_time_tying(struct emu_predictor *predictor)
{
	const struct emu_strategy *strategy = &predictor->strategy;
	const struct emu_ranks ends = { 2, predictor->strides[EMU_AXIS_PIPELINE] *
						   (strategy->pp - 1) };
	uint32_t width = emu_reduce_bytes(predictor);

	if (strategy->pp == 1 || !predictor->job->model.tied)
		return 0;
	return emu_time_collective(predictor, EMU_ACTIVITY_DATA,
				   (struct emu_traffic){ EMU_OP_ALL_REDUCE, ends, width },
				   predictor->works[EMU_PART_EMBEDDING].parameters * width, 1);
}
