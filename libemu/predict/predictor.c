// SPDX-License-Identifier: MIT
#include "libemu/predict/predictor.h"

#include <math.h>

#include "libemu/predict/events.h"

#define GIB (1024.0 * 1024 * 1024)

const char *const emu_activity_names[EMU_ACTIVITIES] = { "compute",  "tensor", "context",
							 "expert",   "data",   "swap",
							 "pipeline", "update", "idle" };

struct emu_predictor *emu_predictor_create(const struct emu_job *job)
{
	struct emu_predictor *predictor = calloc(1, sizeof(*predictor));

	if (!predictor)
		return NULL;
	emu_network_init(&predictor->network, job->cluster, job->stack.library);
	return predictor;
}

void emu_predictor_destroy(struct emu_predictor *predictor)
{
	if (predictor)
		emu_network_free(&predictor->network);
	free(predictor);
}

static enum emu_rule check_room(enum emu_rule rule, double needed, double room, double doubt,
				uint32_t stage, char *why)
{
	bool little = needed - room < GIB;

	if (needed <= room * (1 + doubt))
		return EMU_RULE_NONE;
	if (why)
		emu_refuse(
			why,
			"a GPU of stage %u needs %.2f GiB of %s and has %.2f GiB: %.1f %s too much",
			stage, needed / GIB, emu_rule_names[rule], room / GIB,
			(needed - room) / GIB * (little ? 1024 : 1), little ? "MiB" : "GiB");
	return rule;
}

struct emu_memory emu_predictor_memory(const struct emu_predictor *predictor, uint32_t stage)
{
	const struct emu_deal *deal = &predictor->deal;

	return emu_memory_of(predictor->job, &predictor->strategy, predictor->works,
			     deal->hands[deal->hand_of[stage]].parts, stage);
}

enum emu_rule emu_predictor_load(struct emu_predictor *predictor, const struct emu_job *job,
				 const struct emu_strategy *strategy, char *why)
{
	const struct emu_deal *deal = &predictor->deal;
	uint32_t fullest = 0, most_swapped = 0;

	predictor->job = job;
	predictor->strategy = *strategy;
	emu_deal(&predictor->deal, job, strategy);
	for (enum emu_part part = 0; part < EMU_PARTS; part++)
		predictor->works[part] = part == EMU_PART_LOWER && !deal->terms.lower ?
						 (struct emu_work){} :
						 emu_work_of(job, strategy, part);
	/* Of the stages that have one hand, the first keeps the most micro-batches. */
	for (uint32_t i = 0; i < deal->nr_hands; i++) {
		struct emu_memory *memory = &predictor->stages[i].memory;

		*memory = emu_predictor_memory(predictor, deal->hands[i].first);
		if (memory->total > predictor->stages[fullest].memory.total)
			fullest = i;
		if (memory->host > predictor->stages[most_swapped].memory.host)
			most_swapped = i;
	}
	predictor->fullest = &predictor->stages[fullest];
	return check_room(EMU_RULE_MEMORY, predictor->fullest->memory.total, job->gpu.memory, job->doubt,
			  deal->hands[fullest].first, why) ?:
		       check_room(EMU_RULE_HOST_MEMORY, predictor->stages[most_swapped].memory.host,
				  job->gpu.host_memory, 0, deal->hands[most_swapped].first, why);
}

struct emu_pass emu_pass_through(const struct emu_predictor *predictor,
				 const double parts[EMU_PARTS], enum emu_verb verb)
{
	double group = (double)(predictor->strategy.swap ?: 1);
	struct emu_pass pass = {};

	for (enum emu_part part = 0; part < EMU_PARTS; part++)
		for (int i = 0; parts[part] && i < EMU_PASS_ACTIVITIES; i++)
			pass.activities[i] +=
				group * parts[part] * predictor->passes[part][verb].activities[i];
	for (int i = 0; i < EMU_PASS_ACTIVITIES; i++)
		pass.total += pass.activities[i];
	return pass;
}

const struct emu_route *emu_predictor_route(struct emu_predictor *predictor)
{
	const struct emu_ranks stages = { predictor->strategy.pp,
					  predictor->strides[EMU_AXIS_PIPELINE] };

	return stages.count > 1 ? emu_network_route(&predictor->network, stages) : NULL;
}

double emu_predictor_hop(struct emu_predictor *predictor)
{
	const struct emu_route *route = emu_predictor_route(predictor);

	return route ? route->latency_s + route->byte_s * predictor->hop_bytes : 0;
}

double emu_predictor_finish(const struct emu_predictor *predictor, double time)
{
	double update = 0, stale = 0;

	for (uint32_t i = 0; i < predictor->deal.nr_hands; i++) {
		const struct emu_stage *stage = &predictor->stages[i];

		update = fmax(update, stage->update + stage->spreading);
		stale = fmax(stale, stage->stale);
	}
	/* Clipping needs the norm of all gradients, so no stage updates before the last. */
	return fmax(time + predictor->tying + update + predictor->network.step_delay_s, stale);
}

/*
 * The first micro-batch goes through all stages and back, and the others follow at the pace of the
 * slowest. 1F1B admits a micro-batch only when one is back, so the whole round trip bounds it too.
 */
double emu_predictor_formula(struct emu_predictor *predictor, int64_t batches)
{
	const struct emu_strategy *strategy = &predictor->strategy;
	const struct emu_route *route = emu_predictor_route(predictor);
	double hop = emu_predictor_hop(predictor);
	double wire = route ? route->worst_byte_s * predictor->hop_bytes : 0;
	double chunks = strategy->chunks, trip = 2 * (strategy->pp - 1) * hop;
	double all = 0, slowest = 0, openings = 0, closing = 0, lead = 0, period;

	for (uint32_t i = 0; i < predictor->deal.nr_hands; i++) {
		const struct emu_hand *hand = &predictor->deal.hands[i];
		const struct emu_stage *stage = &predictor->stages[i];
		double both = stage->passes[EMU_FORWARD].total + stage->passes[EMU_BACKWARD].total;

		all += hand->count * both;
		slowest = fmax(slowest, both);
		openings += hand->count * stage->opening;
		/* Later stages are done sooner. */
		closing = fmax(closing, stage->closing - lead);
		lead += hand->count * stage->passes[EMU_BACKWARD].total / chunks;
	}
	if (strategy->schedule == EMU_PIPELINE_1F1B && batches > strategy->pp)
		period = fmax(slowest, (all + trip) / strategy->pp);
	else
		period = slowest + (emu_hops_block(predictor) ? 2 * chunks * hop : 0);
	period = fmax(period, chunks * wire * (strategy->schedule == EMU_PIPELINE_GPIPE ? 2 : 1));
	return emu_predictor_finish(predictor, openings + all / chunks + trip +
						       (batches - 1 / chunks) * period + closing);
}

static void lay_out_ranks(struct emu_predictor *predictor)
{
	const struct emu_strategy *strategy = &predictor->strategy;
	const int64_t sizes[EMU_AXES] = { strategy->tp, strategy->cp, strategy->ep,
					  strategy->dp / strategy->ep, strategy->pp };

	emu_parallel_strides(predictor->network.cluster.order, sizes, predictor->strides);
}

/* A decoder's stages also hand on what the encoder made. */
static double hop_bytes(const struct emu_job *job, const struct emu_strategy *strategy)
{
	const struct emu_model *model = &job->model;
	double length = model->seq_len + (model->decoder_layers ? model->target_len : 0);
	bool divided = strategy->sequence_parallel || job->stack.scatter;

	return emu_element_bytes(strategy) * (strategy->swap ?: 1) * strategy->micro_batch *
	       length * model->hidden / strategy->cp / (divided ? strategy->tp : 1);
}

/* A stage's nodes wait for their slowest, which is the greatest of as many normal numbers. */
static double spread_of(const struct emu_job *job, const struct emu_strategy *strategy)
{
	double nodes = (double)job->cluster->world / job->cluster->ranks_per_node / strategy->pp;

	return nodes > 1 ? sqrt(2 * log(nodes)) : 0;
}

double emu_predictor_estimate(struct emu_predictor *predictor)
{
	if (predictor->events)
		predictor->events->count = 0;
	predictor->spread = spread_of(predictor->job, &predictor->strategy);
	lay_out_ranks(predictor);
	for (enum emu_part part = 0; part < EMU_PARTS; part++)
		emu_time_part(predictor, part);
	for (uint32_t i = 0; i < predictor->deal.nr_hands; i++) {
		const struct emu_hand *hand = &predictor->deal.hands[i];
		struct emu_stage *stage = &predictor->stages[i];

		for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++)
			stage->passes[verb] = emu_pass_through(predictor, hand->parts, verb);
		emu_time_step_ends(predictor, hand, stage);
	}
	predictor->tying = emu_time_tying(predictor);
	predictor->hop_bytes = hop_bytes(predictor->job, &predictor->strategy);
	return emu_predictor_formula(predictor, emu_pipeline_batches(&predictor->strategy));
}
