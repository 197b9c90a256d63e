// SPDX-License-Identifier: MIT
#include "libemu/predict/memory.h"

#include <math.h>

#include "libemu/core/platform.h"

/* The part that computes, and the one that is fetched for next. */
#define RESIDENT_PARTS 2

const char *const emu_memory_names[EMU_MEMORY_KINDS] = { "weights", "gradients", "optimizer",
							 "activations", "buffers" };

struct holding {
	double parameters, owned;
	double largest; /* part, in parameters */
	double kept, head, working;
};

int64_t emu_expert_shards(const struct emu_strategy *strategy)
{
	return strategy->shards % strategy->ep ? 1 : strategy->shards / strategy->ep;
}

double emu_owned_parameters(const struct emu_strategy *strategy, const struct emu_work *work)
{
	return work->parameters / strategy->shards +
	       work->expert_parameters / emu_expert_shards(strategy);
}

/* How many micro-batches have gone forward through all of a stage's chunks, and not yet back. */
static double in_flight(const struct emu_strategy *strategy, uint32_t stage)
{
	int64_t group = strategy->swap ?: 1, batches = emu_micro_batches(strategy) / group;
	int64_t later = strategy->pp - 1 - stage, chunks = strategy->chunks;
	int64_t passes = strategy->schedule == EMU_PIPELINE_GPIPE ? batches :
			 chunks == 1				  ? later + 1 :
				       (chunks - 1) * strategy->pp + 2 * later + 1;

	return (double)group * emu_min(passes, batches * chunks) / chunks;
}

static struct holding add_up(const struct emu_strategy *strategy,
			     const struct emu_work works[EMU_PARTS], const double parts[EMU_PARTS])
{
	struct holding holding = {};

	for (enum emu_part part = 0; part < EMU_PARTS; part++) {
		const struct emu_work *work = &works[part];
		double parameters = work->parameters + work->expert_parameters;

		if (!parts[part])
			continue;
		holding.parameters += parts[part] * parameters;
		holding.owned += parts[part] * emu_owned_parameters(strategy, work);
		holding.largest = fmax(holding.largest, parameters);

		holding.working = fmax(holding.working, work->working);
		*(part == EMU_PART_HEAD ? &holding.head : &holding.kept) +=
			parts[part] * work->kept;
	}
	return holding;
}

/* The state lives in the host, and the GPU has only that of the parts that it is at. */
static void swap_out(struct emu_memory *memory, const struct holding *holding)
{
	double resident = fmin(RESIDENT_PARTS * holding->largest / fmax(holding->parameters, 1), 1);

	for (enum emu_memory_kind kind = 0; kind <= EMU_MEMORY_OPTIMIZER; kind++) {
		memory->host += memory->kinds[kind];
		memory->kinds[kind] *= resident;
	}
}

/* Of one micro-batch between two layers, undivided. */
static double activation_bytes(const struct emu_job *job, const struct emu_strategy *strategy)
{
	return emu_element_bytes(strategy) * strategy->micro_batch * job->model.seq_len *
	       job->model.hidden / strategy->cp;
}

/*
 * With no pipeline to wait for, the host runs far ahead, and the tensor group's buffers are freed
 * late. The allocator waits for them before it runs out, so they take only what room there is.
 */
static void add_lingering(struct emu_memory *memory, const struct emu_job *job,
			  const struct emu_strategy *strategy)
{
	double total = fmin(memory->total + job->stack.lingering * activation_bytes(job, strategy),
			    job->gpu.memory);

	if (total > memory->total) {
		memory->kinds[EMU_MEMORY_BUFFERS] += total - memory->total;
		memory->total = total;
	}
}

struct emu_memory emu_memory_of(const struct emu_job *job, const struct emu_strategy *strategy,
				const struct emu_work works[EMU_PARTS],
				const double parts[EMU_PARTS], uint32_t stage)
{
	const struct holding holding = add_up(strategy, works, parts);
	double weight = emu_element_bytes(strategy);
	double gradient = fmax(job->stack.gradient_bytes, weight);
	int64_t zero = emu_zero_in_passes(strategy);
	double batches = in_flight(strategy, stage);
	double heads = strategy->schedule == EMU_PIPELINE_GPIPE ? batches : 1;
	struct emu_memory memory = {};
	double *kinds = memory.kinds;

	kinds[EMU_MEMORY_WEIGHTS] = weight * (zero == 3 ? holding.owned : holding.parameters);
	kinds[EMU_MEMORY_GRADIENTS] = gradient * (zero ? holding.owned : holding.parameters) *
				      (strategy->pipelined_updates ? 2 : 1);
	kinds[EMU_MEMORY_OPTIMIZER] = emu_optimizer_bytes(&job->stack, strategy) * holding.owned;
	kinds[EMU_MEMORY_ACTIVATIONS] = batches * holding.kept + heads * holding.head;
	/* The logits are gone by the time a layer is recomputed. */
	kinds[EMU_MEMORY_BUFFERS] = job->stack.reserve + fmax(holding.working - holding.head, 0);
	if (strategy->pp > 1)
		kinds[EMU_MEMORY_BUFFERS] +=
			job->stack.boundary * batches * activation_bytes(job, strategy);
	if (zero)
		kinds[EMU_MEMORY_BUFFERS] += job->stack.unit * holding.largest *
					     (gradient + (zero == 3 ? RESIDENT_PARTS * weight : 0));
	if (strategy->swap)
		swap_out(&memory, &holding);
	for (enum emu_memory_kind kind = 0; kind < EMU_MEMORY_KINDS; kind++)
		memory.total += memory.kinds[kind];
	if (strategy->tp > 1 && strategy->pp == 1)
		add_lingering(&memory, job, strategy);
	return memory;
}
