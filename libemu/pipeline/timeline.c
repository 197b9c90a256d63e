// SPDX-License-Identifier: MIT
#include "libemu/pipeline/timeline.h"

/* Modelled stages often post at the same instant, so that their grants cross. Real ones miss by
 * this. */
#define UNSTEADY_NS 500000

/* By whether that end sends. Each time is EMU_NEVER until it is known. */
struct emu_pipeline_transfer {
	int64_t posted[2], done[2];
	int64_t leaves; /* when it would have to begin, to end as it does on a link of its own */
	bool answers;	/* its receive was posted right after a send the other way */
	bool precedes_pass;			   /* of its sender */
	const struct emu_pipeline_transfer *input; /* which that pass awaits, if any */
	struct emu_pipeline_transfer *next;	   /* in its lane */
};

int emu_pipeline_init(struct emu_pipeline *pipeline, const struct emu_pipeline_shape *shape,
		      uint32_t real)
{
	*pipeline = (struct emu_pipeline){
		.shape = *shape,
		.real = real,
		.programs = emu_programs_make(shape),
		.stages = calloc(shape->stages, sizeof(*pipeline->stages)),
		.transfers = calloc(emu_pipeline_transfers(shape), sizeof(*pipeline->transfers)),
	};
	if (!pipeline->programs || !pipeline->stages || !pipeline->transfers)
		return -ENOMEM;
	for (uint32_t i = 0; i < shape->stages; i++)
		pipeline->stages[i].lanes[0].busy = pipeline->stages[i].lanes[1].busy =
			EMU_LONG_AGO;
	return 0;
}

void emu_pipeline_free(struct emu_pipeline *pipeline)
{
	emu_programs_free(pipeline->programs, &pipeline->shape);
	free(pipeline->stages);
	free(pipeline->transfers);
}

/* The one of its two ends that has the hop and the lanes. */
static struct emu_pipeline_stage *owner_of(struct emu_pipeline *pipeline, uint32_t stage,
					   const struct emu_instruction *transfer)
{
	return &pipeline->stages[transfer->sends != transfer->backward ?
					 stage :
					 emu_pipeline_peer(&pipeline->shape, stage, transfer)];
}

static bool is_turn(const struct emu_instruction *send, const struct emu_instruction *receive)
{
	return send->verb == EMU_POST && send->sends && receive->verb == EMU_POST &&
	       !receive->sends && receive->backward != send->backward;
}

static void find_next_pass(struct emu_pipeline *pipeline, const struct emu_program *program,
			   const struct emu_instruction *send)
{
	struct emu_pipeline_transfer *transfer = &pipeline->transfers[send->number];

	for (const struct emu_instruction *next = send;
	     next < program->instructions + program->count && !transfer->precedes_pass; next++) {
		if (next->verb == EMU_AWAIT && !next->sends)
			transfer->input = &pipeline->transfers[next->number];
		transfer->precedes_pass = next->verb < EMU_PASSES;
	}
}

static void enter_post(struct emu_pipeline *pipeline, uint32_t stage,
		       const struct emu_instruction *post, int64_t time)
{
	const struct emu_program *program = &pipeline->programs[stage];
	struct emu_pipeline_transfer *transfer = &pipeline->transfers[post->number];
	struct emu_pipeline_lane *lane = &owner_of(pipeline, stage, post)->lanes[post->backward];

	transfer->posted[post->sends] = time;
	if (!post->sends) {
		transfer->answers = post > program->instructions && is_turn(post - 1, post);
		return;
	}
	find_next_pass(pipeline, program, post);
	*(lane->first ? &lane->last->next : &lane->first) = transfer;
	lane->last = transfer;
}

/* When the lane's first transfer may go, as far as its receiver has a say. */
static int64_t invited(const struct emu_pipeline_hop *hop, const struct emu_pipeline_lane *lane)
{
	return !lane->first ? EMU_NEVER : lane->first->posted[hop->eager];
}

/* What is left of a transfer when its sender goes on has half the link during each collective. */
static int64_t crowding(const struct emu_pipeline_hop *hop,
			const struct emu_pipeline_transfer *transfer, int64_t end)
{
	int64_t resumed = emu_max(transfer->done[true],
				  transfer->input ? transfer->input->done[false] : EMU_LONG_AGO);
	int64_t left = transfer->precedes_pass && resumed < end ? end - resumed : 0;
	int64_t opening = emu_min(left, hop->opening_ns);

	return opening + (int64_t)((left - opening) * hop->load / (2 - hop->load));
}

/* Times the transfer that is invited first, in either direction. False if there is none yet. */
static bool time_next(struct emu_pipeline_stage *owner)
{
	const struct emu_pipeline_hop *hop = &owner->hop;
	bool backward = invited(hop, &owner->lanes[true]) < invited(hop, &owner->lanes[false]);
	struct emu_pipeline_lane *lane = &owner->lanes[backward], *other = &owner->lanes[!backward];
	struct emu_pipeline_transfer *transfer = lane->first;
	int64_t start = invited(hop, lane), grant_ns = hop->granted ? hop->latency_ns : 0;
	int64_t delay;

	if (!transfer || start == EMU_NEVER)
		return false;
	/* The grant shares a socket with what the receiver itself has begun to send. */
	if (hop->granted && other->began <= start)
		start = emu_max(start, other->busy);
	lane->began = emu_max(start + emu_max(grant_ns - UNSTEADY_NS, 0), transfer->posted[true]);
	start = emu_max(start + grant_ns, transfer->posted[true]);
	lane->busy = emu_max(lane->busy, start - hop->burst_ns) + hop->wire_ns;
	lane->first = transfer->next;
	transfer->done[true] = start + hop->blocks_ns;
	delay = crowding(hop, transfer, lane->busy);
	lane->busy += delay;
	transfer->leaves = start + delay;
	transfer->done[false] = emu_max(lane->busy, start) + hop->latency_ns;
	return true;
}

/* Transfers are timed as late as can be, since posts are not entered in the order of their times.
 */
static int64_t await(struct emu_pipeline *pipeline, uint32_t stage,
		     const struct emu_instruction *instruction)
{
	const int64_t *done = &pipeline->transfers[instruction->number].done[instruction->sends];

	while (*done == EMU_NEVER && time_next(owner_of(pipeline, stage, instruction)))
		continue;
	return *done;
}

/* False if the stage has to wait for another. */
static bool carry_out(struct emu_pipeline *pipeline, uint32_t number,
		      const struct emu_instruction *instruction)
{
	struct emu_pipeline_stage *stage = &pipeline->stages[number];
	enum emu_verb verb = instruction->verb;
	int64_t done;

	if (verb == EMU_POST) {
		enter_post(pipeline, number, instruction, stage->clock);
	} else if (verb == EMU_AWAIT) {
		done = await(pipeline, number, instruction);
		if (done == EMU_NEVER)
			return false;
		stage->clock = emu_max(stage->clock, done);
	} else {
		int64_t pass = stage->tables[verb] ? stage->tables[verb][instruction->number] :
						     stage->pass_ns[verb];

		if (stage->starts[verb])
			stage->starts[verb][instruction->number] = stage->clock;
		stage->clock += pass + (int64_t)(stage->excess * pass);
	}
	return true;
}

static void run(struct emu_pipeline *pipeline)
{
	for (bool moved = true; moved;) {
		moved = false;
		for (uint32_t number = 0; number < pipeline->shape.stages; number++) {
			const struct emu_instruction *program =
				pipeline->programs[number].instructions;
			uint32_t *next = &pipeline->stages[number].next;

			for (; number != pipeline->real &&
			       !emu_pipeline_stage_done(pipeline, number) &&
			       carry_out(pipeline, number, &program[*next]);
			     ++*next)
				moved = true;
		}
	}
}

void emu_pipeline_begin(struct emu_pipeline *pipeline)
{
	for (uint32_t i = 0; i < emu_pipeline_transfers(&pipeline->shape); i++)
		pipeline->transfers[i] =
			(struct emu_pipeline_transfer){ .posted = { EMU_NEVER, EMU_NEVER },
							.done = { EMU_NEVER, EMU_NEVER } };
	for (uint32_t i = 0; i < pipeline->shape.stages; i++) {
		struct emu_pipeline_stage *stage = &pipeline->stages[i];

		stage->next = 0;
		stage->lanes[0].first = stage->lanes[1].first = NULL;
	}
	run(pipeline);
}

static bool begins_turn(const struct emu_pipeline *pipeline, const struct emu_instruction *post)
{
	const struct emu_program *program = &pipeline->programs[pipeline->real];
	const struct emu_instruction *next = post + 1;

	return next < program->instructions + program->count && is_turn(post, next) &&
	       pipeline->transfers[next->number].posted[false] == EMU_NEVER;
}

void emu_pipeline_post(struct emu_pipeline *pipeline, const struct emu_instruction *post,
		       int64_t time)
{
	enter_post(pipeline, pipeline->real, post, time);
	/* The two transfers of a turn hold each other up, so neither is timed without the other. */
	if (!begins_turn(pipeline, post))
		run(pipeline);
}

int64_t emu_pipeline_peer_posts(struct emu_pipeline *pipeline, const struct emu_instruction *post)
{
	const struct emu_pipeline_hop *hop = &owner_of(pipeline, pipeline->real, post)->hop;
	const struct emu_pipeline_transfer *transfer = &pipeline->transfers[post->number];

	/* The real stage's own payload may not be there yet to hold its grant up. */
	if (hop->granted && !post->sends && await(pipeline, pipeline->real, post) != EMU_NEVER)
		return transfer->leaves;
	/* Or else the grant would race with the payload that it is to follow. */
	if (hop->granted && post->sends && transfer->answers)
		return transfer->posted[false] + emu_min(hop->wire_ns / 2, UNSTEADY_NS);
	return transfer->posted[!post->sends];
}
