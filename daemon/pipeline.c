// SPDX-License-Identifier: MIT
#include "daemon/pipeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "daemon/recorder.h"
#include "libemu/view.h"
#include "libemu/parallel.h"
#include "libemu/pipeline/hop.h"

struct pipeline {
	struct seat *seat;
	struct emu_axis axis;
	struct emu_player player;
	bool started, abandoned;
	bool *meeting;
	uint64_t updated; /* the player's steps, at the last update */
	uint64_t bytes;	  /* of the step's transfers so far */
	/* What collectives have sent between those, through this rank's share of the NIC. */
	struct crowd {
		int64_t all, gathered, largest_gather;
	} crowd;
};

struct pipeline *pipeline_create(struct seat *seat)
{
	struct emu_axis axis =
		emu_parallel_axis(&seat->daemon->config, seat->rank, EMU_AXIS_PIPELINE);
	struct pipeline *pipeline = calloc(1, sizeof(*pipeline) + axis.size * sizeof(bool));

	if (pipeline)
		*pipeline = (struct pipeline){ .seat = seat,
					       .axis = axis,
					       .meeting = (bool *)(pipeline + 1) };
	return pipeline;
}

void pipeline_reset(struct pipeline *pipeline)
{
	if (pipeline->started)
		emu_player_free(&pipeline->player);
	*pipeline = (struct pipeline){ .seat = pipeline->seat,
				       .axis = pipeline->axis,
				       .meeting = pipeline->meeting };
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (pipeline)
		pipeline_reset(pipeline);
	free(pipeline);
}

static bool is_playing(const struct pipeline *pipeline)
{
	return pipeline->started && !pipeline->abandoned;
}

/* A job that has shown its pipeline for a step, or whose micro-batches were never given, may go on.
 */
__attribute__((format(printf, 2, 3))) static void misfit(struct pipeline *pipeline,
							 const char *format, ...)
{
	struct daemon *daemon = pipeline->seat->daemon;
	char cause[MESSAGE_MAX / 2], text[MESSAGE_MAX], schedule[EMU_UNIT_MAX];
	bool goes_on = pipeline->updated || daemon->config.micro_batches == 1;
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	snprintf(text, sizeof(text),
		 "%s. Make parallel.micro_batches (%" PRId64 "), schedule (%s), chunks and tensors "
		 "those of the job%s%s",
		 cause, daemon->config.micro_batches,
		 emu_config_text(&daemon->config, "parallel", "schedule", schedule),
		 pipeline->updated ? ", and turn its evaluation off" : "",
		 goes_on ? "; from there on the other stages took no time" : "");
	pipeline->abandoned = true;
	if (goes_on)
		record_note(daemon->recorder, text, true);
	else
		daemon_refuse(daemon, "%s", text);
}

static void run_out_of_memory(struct pipeline *pipeline)
{
	pipeline->abandoned = true;
	daemon_fail(pipeline->seat->daemon, "cannot follow the pipeline: %s", strerror(ENOMEM));
}

static uint32_t rank_of(const struct pipeline *pipeline, uint32_t stage)
{
	return pipeline->axis.first + stage % pipeline->axis.size * pipeline->axis.stride;
}

static int64_t configured_pass(const struct pipeline *pipeline, uint32_t stage, enum emu_verb verb)
{
	const struct emu_config *config = &pipeline->seat->daemon->config;
	const struct emu_peer_config *peer = emu_config_peer(config, rank_of(pipeline, stage));
	int64_t own = !peer ? EMU_AUTO : verb == EMU_FORWARD ? peer->forward_ns : peer->backward_ns;

	return own != EMU_AUTO	   ? own :
	       verb == EMU_FORWARD ? config->forward_ns :
				     config->backward_ns;
}

static void start(struct pipeline *pipeline)
{
	const struct emu_config *config = &pipeline->seat->daemon->config;
	const struct emu_pipeline_shape shape = emu_pipeline_shape_of(config);

	pipeline->started = true;
	if (emu_pipeline_fault(&shape)) {
		pipeline->abandoned = true;
		daemon_refuse(pipeline->seat->daemon, "the job's pipeline cannot be played: %s",
			      emu_pipeline_fault(&shape));
		return;
	}
	if (emu_player_init(&pipeline->player, &shape, pipeline->axis.place, config->tensors)) {
		run_out_of_memory(pipeline);
		return;
	}
	for (uint32_t i = 0; i < shape.stages * EMU_PASSES; i++) {
		struct emu_pipeline_stage *stage =
			&pipeline->player.pipeline.stages[i / EMU_PASSES];
		enum emu_verb verb = i % EMU_PASSES;
		int64_t time = configured_pass(pipeline, i / EMU_PASSES, verb);
		const struct emu_peer_config *peer =
			emu_config_peer(config, rank_of(pipeline, i / EMU_PASSES));

		if (peer && peer->slowdown != EMU_AUTO)
			stage->excess = (double)peer->slowdown / EMU_ONCE - 1;
		if (time == EMU_AUTO)
			continue;
		stage->tables[verb] = NULL;
		stage->pass_ns[verb] = time / shape.chunks;
	}
}

/*
 * The other stages' collectives are taken to be the real one's. A sharded stage has to gather its
 * weights before it can begin a pass; where the others fall in it is not known.
 */
static void share_hop(const struct pipeline *pipeline, const struct emu_link_model *link,
		      struct emu_pipeline_hop *hop)
{
	const struct crowd *crowd = &pipeline->crowd;
	const int64_t *typical = pipeline->player.passes.typical;
	int64_t passes = emu_pipeline_passes(&pipeline->player.pipeline.shape);
	int64_t opening = emu_min(crowd->largest_gather, crowd->gathered / passes);

	hop->opening_ns = emu_link_time(link, opening);
	hop->load = fmin(
		emu_link_time(link, crowd->all / passes - opening) /
			fmax(typical[EMU_FORWARD] + typical[EMU_BACKWARD] - hop->opening_ns, 1),
		1);
}

static struct emu_pipeline_hop hop_between(struct pipeline *pipeline, uint32_t rank, uint32_t next,
					   const struct posting *posting, int64_t bytes)
{
	const struct emu_config *config = &pipeline->seat->daemon->config;
	struct emu_link_model link;
	struct emu_pipeline_hop hop;

	if (emu_hop_link(config, posting->group->library, rank, next, &link)) {
		run_out_of_memory(pipeline);
		return (struct emu_pipeline_hop){};
	}
	hop = emu_hop_over(&link, posting->group->library, bytes, posting->host_ns);
	if (!emu_stays_inside(posting->op, emu_place_pair(config, rank, next)))
		share_hop(pipeline, &link, &hop);
	return hop;
}

static void record_step(const struct pipeline *pipeline)
{
	const struct emu_pipeline *model = &pipeline->player.pipeline;
	struct stage_record record = { .stage = model->real };

	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++) {
		for (uint32_t i = 0; i < emu_pipeline_passes(&model->shape); i++)
			record.pass_ns[verb] += pipeline->player.passes.tables[verb][i];
		record.pass_ns[verb] /= model->shape.micro_batches;
		for (uint32_t i = 0; i < model->shape.stages; i++)
			record.assumed |= i != model->real && model->stages[i].tables[verb];
	}
	record_stage(pipeline->seat->daemon->recorder, &record);
}

static void prepare_step(struct pipeline *pipeline, const struct posting *posting)
{
	struct emu_player *player = &pipeline->player;
	uint64_t bytes = player->tensors *
			 (player->steps ? pipeline->bytes / player->posts : posting->op->bytes);

	if (emu_player_measure(player))
		run_out_of_memory(pipeline);
	else if (player->steps && seat_is_recorded(pipeline->seat))
		record_step(pipeline);
	for (uint32_t i = 0; i < pipeline->axis.size; i++)
		player->pipeline.stages[i].hop =
			hop_between(pipeline, rank_of(pipeline, i), rank_of(pipeline, i + 1),
				    posting, (int64_t)bytes);
	pipeline->bytes = 0;
	pipeline->crowd = (struct crowd){};
}

struct emu_ticket pipeline_post(struct pipeline *pipeline, const struct posting *posting)
{
	const struct emu_op *op = posting->op;
	uint32_t peer = posting->group->members[op->root];
	uint32_t stage = emu_axis_place(&pipeline->axis, peer);
	struct emu_ticket ticket = {};
	int err;

	if (pipeline->axis.size == 1 || !posting->floating || op->bytes <= EMU_MAX_CHATTER_BYTES ||
	    rank_of(pipeline, stage) != peer)
		return ticket;
	if (!pipeline->started)
		start(pipeline);
	if (!is_playing(pipeline) || !emu_player_meets(&pipeline->player, stage))
		return ticket;
	if (emu_player_between_steps(&pipeline->player))
		prepare_step(pipeline, posting);
	pipeline->bytes += op->bytes;
	err = emu_player_post(&pipeline->player, op->kind == EMU_OP_SEND, stage, posting->time,
			      &ticket);
	if (err == -EPROTO)
		misfit(pipeline,
		       "%s of %" PRIu64
		       " bytes with rank %u is one more than a step of the pipeline has",
		       emu_op_name(op->kind), op->bytes, peer);
	else if (err)
		run_out_of_memory(pipeline);
	return ticket;
}

int64_t pipeline_peer_posts(struct pipeline *pipeline, struct emu_ticket ticket)
{
	if (!ticket.step || !is_playing(pipeline))
		return 0;
	return emu_max(emu_player_peer_posts(&pipeline->player, ticket), 1);
}

void pipeline_awaited(struct pipeline *pipeline, struct emu_ticket ticket, int64_t since,
		      int64_t time)
{
	if (ticket.step && is_playing(pipeline))
		emu_player_awaited(&pipeline->player, ticket, since, time);
}

void pipeline_crowded(struct pipeline *pipeline, const struct emu_op *op,
		      struct emu_placement placement, uint64_t bytes)
{
	struct crowd *crowd = &pipeline->crowd;

	if (!is_playing(pipeline) || emu_player_between_steps(&pipeline->player))
		return;
	placement = emu_place(&pipeline->seat->daemon->config, op, placement);
	if (emu_stays_inside(op, placement))
		return;
	/* Of a ring's ranks in a node, one sends out of it. */
	if (op->kind != EMU_OP_ALL_TO_ALL)
		bytes /= placement.local;
	crowd->all += bytes;
	if (op->kind == EMU_OP_ALL_GATHER) {
		crowd->gathered += bytes;
		crowd->largest_gather = emu_max(crowd->largest_gather, bytes);
	}
}

/* The others let their root, or all but their root, go on. */
static bool holds_all_up(const struct emu_op *op)
{
	return op->kind == EMU_OP_ALL_REDUCE || op->kind == EMU_OP_ALL_GATHER ||
	       op->kind == EMU_OP_ALL_GATHER_V || op->kind == EMU_OP_REDUCE_SCATTER ||
	       op->kind == EMU_OP_ALL_TO_ALL || op->kind == EMU_OP_BARRIER;
}

int64_t pipeline_lag(struct pipeline *pipeline, const struct group *group, const struct emu_op *op)
{
	const struct emu_axis *axis = &pipeline->axis;
	bool spans = false;

	if (!is_playing(pipeline) || !holds_all_up(op) || !pipeline->player.steps ||
	    !emu_player_between_steps(&pipeline->player))
		return 0;
	memset(pipeline->meeting, 0, axis->size * sizeof(bool));
	for (uint32_t i = 0; i < group->size; i++) {
		uint32_t stage = emu_axis_place(axis, group->members[i]);

		pipeline->meeting[stage] = true;
		spans |= stage != axis->place;
	}
	if (spans && emu_player_measure(&pipeline->player))
		run_out_of_memory(pipeline);
	return spans ? emu_player_meet(&pipeline->player, pipeline->meeting) : 0;
}

void pipeline_updated(struct pipeline *pipeline)
{
	const struct emu_player *player = &pipeline->player;

	if (!is_playing(pipeline))
		return;
	/* On a GPU, the last send can be announced after the update. */
	if (player->steps && player->posted + player->tensors < player->posts)
		misfit(pipeline,
		       "the optimiser made an update after %u of the %u sends and receives "
		       "of a step of the pipeline",
		       player->posted, player->posts);
	else if (player->steps > pipeline->updated + 1)
		record_note(
			pipeline->seat->daemon->recorder,
			"the pipeline was filled and drained more than once for an update. Unless the job "
			"does that, raise parallel.micro_batches or tensors",
			player->pipeline.shape.micro_batches == 1);
	pipeline->updated = player->steps;
}

void pipeline_stuck(struct pipeline *pipeline, const struct group *group, const struct emu_op *op)
{
	misfit(pipeline,
	       "rank %u cannot answer %s of %" PRIu64
	       " bytes, since it awaits more of the real stage's "
	       "sends first",
	       group->members[op->root], emu_op_name(op->kind), op->bytes);
}
