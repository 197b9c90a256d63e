// SPDX-License-Identifier: MIT
#include "libemu/predict/layout.h"

#include <math.h>

#include "libemu/predict/events.h"

/* Of stages times chunks times micro-batches. Two rounds of them are laid out in any case. */
#define ENOUGH_PASSES 2048

static int64_t nanoseconds(double seconds)
{
	return llround(1e9 * seconds);
}

struct emu_pass emu_chunk_pass(const struct emu_predictor *predictor, uint32_t stage,
			       uint32_t chunk, enum emu_verb verb)
{
	double parts[EMU_PARTS] = {};

	emu_deal_chunk(&predictor->deal, stage, chunk, parts);
	return emu_pass_through(predictor, parts, verb);
}

static struct emu_pipeline_shape shape_of(const struct emu_strategy *strategy)
{
	int64_t rounds =
		emu_max(ENOUGH_PASSES / (strategy->pp * strategy->pp * strategy->chunks), 2);

	return (struct emu_pipeline_shape){
		strategy->schedule, strategy->pp,
		emu_min(emu_pipeline_batches(strategy), rounds * strategy->pp), strategy->chunks
	};
}

/* The part of a stage's passes in which its tensor group has the NIC too. */
static double nic_load(const struct emu_predictor *predictor, uint32_t stage)
{
	const struct emu_pass *passes = emu_predictor_stage(predictor, stage)->passes;
	double both = passes[EMU_FORWARD].total + passes[EMU_BACKWARD].total;

	if (!both || predictor->strategy.tp * predictor->strides[EMU_AXIS_TENSOR] <=
			     predictor->job->cluster->ranks_per_node)
		return 0;
	return (passes[EMU_FORWARD].activities[EMU_ACTIVITY_TENSOR] +
		passes[EMU_BACKWARD].activities[EMU_ACTIVITY_TENSOR]) /
	       both;
}

static void fill_stage(struct emu_predictor *predictor, struct emu_layout *layout, uint32_t number)
{
	const struct emu_pipeline_shape *shape = &layout->pipeline.shape;
	const struct emu_route *route = emu_predictor_route(predictor);
	struct emu_pipeline_stage *stage = &layout->pipeline.stages[number];
	double blocked = emu_hops_block(predictor) ? emu_predictor_hop(predictor) : 0;
	size_t passes = emu_pipeline_passes(shape);

	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++) {
		int64_t *table = layout->times + 2 * passes * (number * EMU_PASSES + verb);

		stage->tables[verb] = table;
		stage->starts[verb] = table + passes;
		for (uint32_t chunk = 0; chunk < shape->chunks; chunk++) {
			int64_t time = nanoseconds(
				emu_chunk_pass(predictor, number, chunk, verb).total + blocked);

			for (uint32_t batch = 0; batch < shape->micro_batches; batch++)
				table[chunk * shape->micro_batches + batch] = time;
		}
		if (verb == EMU_FORWARD)
			table[0] += nanoseconds(emu_predictor_stage(predictor, number)->opening);
	}
	if (!route)
		return;
	stage->hop = emu_hop_over(&route->links[number], predictor->network.library,
				  llround(predictor->hop_bytes),
				  emu_max(predictor->network.cluster.host_delay_ns, 0));
	stage->hop.load = nic_load(predictor, number);
}

static void list_hops(struct emu_predictor *predictor)
{
	const struct emu_strategy *strategy = &predictor->strategy;

	emu_list_event(predictor, (struct emu_merged_event){
					  "send", EMU_ACTIVITY_PIPELINE, 2, predictor->hop_bytes,
					  emu_predictor_hop(predictor),
					  2.0 * (strategy->pp * strategy->chunks - 1) *
						  emu_pipeline_batches(strategy) });
}

int emu_lay_out(struct emu_predictor *predictor, struct emu_layout *layout)
{
	const struct emu_pipeline_shape shape = shape_of(&predictor->strategy);
	double whole = emu_predictor_formula(predictor, emu_pipeline_batches(&predictor->strategy));
	int err = predictor->network.err;

	*layout = (struct emu_layout){};
	/* The timeline counts nanoseconds. */
	if (!err && !(whole < EMU_YEAR_NS / 1e9))
		err = -EOVERFLOW;
	err = err ?: emu_pipeline_init(&layout->pipeline, &shape, EMU_NO_STAGE);
	if (err)
		return err;
	layout->times = calloc(2 * (size_t)emu_pipeline_transfers(&shape), sizeof(*layout->times));
	if (!layout->times)
		return -ENOMEM;
	for (uint32_t stage = 0; stage < shape.stages; stage++)
		fill_stage(predictor, layout, stage);
	emu_pipeline_begin(&layout->pipeline);
	for (uint32_t stage = 0; stage < shape.stages; stage++)
		layout->reduced = fmax(layout->reduced,
				       layout->pipeline.stages[stage].clock / 1e9 +
					       emu_predictor_stage(predictor, stage)->closing);
	layout->laid_out = emu_predictor_finish(predictor, layout->reduced);
	layout->step =
		layout->laid_out + whole - emu_predictor_formula(predictor, shape.micro_batches);
	list_hops(predictor);
	return 0;
}

void emu_layout_free(struct emu_layout *layout)
{
	emu_pipeline_free(&layout->pipeline);
	free(layout->times);
}

/* Transfers are blamed for as much of the waiting as the step would lose without them. */
static double lost_to_hops(struct emu_predictor *predictor)
{
	int64_t batches = emu_pipeline_batches(&predictor->strategy);
	double with = emu_predictor_formula(predictor, batches), bytes = predictor->hop_bytes,
	       without;

	predictor->hop_bytes = 0;
	without = emu_predictor_formula(predictor, batches);
	predictor->hop_bytes = bytes;
	return with - without;
}

void emu_activities_of(struct emu_predictor *predictor, uint32_t number, double step,
		       double activities[EMU_ACTIVITIES])
{
	const struct emu_strategy *strategy = &predictor->strategy;
	const struct emu_stage *stage = emu_predictor_stage(predictor, number);
	double waiting = step;

	memset(activities, 0, EMU_ACTIVITIES * sizeof(*activities));
	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++)
		for (int i = 0; i < EMU_PASS_ACTIVITIES; i++)
			activities[i] +=
				emu_pipeline_batches(strategy) * stage->passes[verb].activities[i];
	activities[EMU_ACTIVITY_DATA] += stage->opening + stage->closing + stage->spreading;
	if (!number || number + 1 == strategy->pp)
		activities[EMU_ACTIVITY_DATA] += predictor->tying;
	activities[EMU_ACTIVITY_UPDATE] = stage->update;
	for (int i = 0; i < EMU_ACTIVITIES; i++)
		waiting -= activities[i];
	/* The timeline rounds each pass to a nanosecond. */
	waiting = waiting < 1e-6 * step ? 0 : waiting;
	activities[EMU_ACTIVITY_PIPELINE] = fmin(lost_to_hops(predictor), waiting);
	activities[stage->stale >= step * (1 - 1e-9) ? EMU_ACTIVITY_DATA : EMU_ACTIVITY_IDLE] +=
		waiting - activities[EMU_ACTIVITY_PIPELINE];
}

double emu_exposed_in(const double activities[EMU_ACTIVITIES])
{
	double exposed = 0;

	for (int i = EMU_ACTIVITY_TENSOR; i <= EMU_ACTIVITY_PIPELINE; i++)
		exposed += activities[i];
	return exposed;
}
