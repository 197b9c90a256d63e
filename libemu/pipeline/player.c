// SPDX-License-Identifier: MIT
#include "libemu/pipeline/player.h"

static const struct emu_program *own_program(const struct emu_player *player)
{
	return &player->pipeline.programs[player->pipeline.real];
}

int emu_player_init(struct emu_player *player, const struct emu_pipeline_shape *shape,
		    uint32_t stage, uint32_t tensors)
{
	const struct emu_program *program;

	*player = (struct emu_player){ .tensors = tensors, .measured = true };
	if (emu_pipeline_init(&player->pipeline, shape, stage))
		return -ENOMEM;
	program = own_program(player);
	player->seen = calloc(program->count, sizeof(*player->seen));
	player->awaits = calloc(emu_pipeline_transfers(shape), sizeof(*player->awaits));
	for (int verb = 0; verb < EMU_PASSES; verb++) {
		player->passes.tables[verb] = calloc(emu_pipeline_passes(shape), sizeof(int64_t));
		if (!player->passes.tables[verb] || !player->seen || !player->awaits)
			return -ENOMEM;
		for (uint32_t i = 0; i < shape->stages; i++)
			player->pipeline.stages[i].tables[verb] = player->passes.tables[verb];
	}
	for (uint32_t i = 0; i < program->count; i++) {
		if (program->instructions[i].verb == EMU_AWAIT)
			player->awaits[program->instructions[i].number] = i + 1;
		player->posts += program->instructions[i].verb == EMU_POST ? tensors : 0;
	}
	return 0;
}

void emu_player_free(struct emu_player *player)
{
	emu_pipeline_free(&player->pipeline);
	free(player->passes.tables[EMU_FORWARD]);
	free(player->passes.tables[EMU_BACKWARD]);
	free(player->seen);
	free(player->awaits);
}

bool emu_player_meets(const struct emu_player *player, uint32_t stage)
{
	const struct emu_pipeline_shape *shape = &player->pipeline.shape;
	int64_t distance = llabs((int64_t)stage - player->pipeline.real);

	return distance == 1 || (shape->chunks > 1 && distance == shape->stages - 1);
}

int emu_player_measure(struct emu_player *player)
{
	if (player->measured)
		return 0;
	player->measured = true;
	return emu_passes_measure(own_program(player), player->seen, &player->passes);
}

static int begin_step(struct emu_player *player, int64_t first_post)
{
	struct emu_pipeline *pipeline = &player->pipeline;
	int err = emu_player_measure(player);
	int64_t start = first_post - player->passes.lead_ns;

	for (uint32_t i = 0; i < pipeline->shape.stages; i++) {
		int64_t *clock = &pipeline->stages[i].clock;

		*clock = start + (player->steps ? *clock - player->passes.end : 0);
	}
	emu_pipeline_begin(pipeline);
	memset(player->seen, 0, own_program(player)->count * sizeof(*player->seen));
	memset(player->queues, 0, sizeof(player->queues));
	player->posted = 0;
	player->measured = false;
	player->steps++;
	return err;
}

/* Frameworks differ in how they mix their posts, but not in the order of those to one peer. */
static bool find_post(const struct emu_player *player, bool sends, uint32_t stage, uint32_t *index)
{
	const struct emu_pipeline *pipeline = &player->pipeline;

	for (; *index < own_program(player)->count; ++*index) {
		const struct emu_instruction *post = &own_program(player)->instructions[*index];

		if (post->verb == EMU_POST && post->sends == sends &&
		    emu_pipeline_peer(&pipeline->shape, pipeline->real, post) == stage)
			return true;
	}
	return false;
}

int emu_player_post(struct emu_player *player, bool sends, uint32_t stage, int64_t time,
		    struct emu_ticket *ticket)
{
	struct emu_pipeline *pipeline = &player->pipeline;
	struct emu_player_queue *queue =
		&player->queues[sends][stage == (pipeline->real + 1) % pipeline->shape.stages];
	int err = emu_player_between_steps(player) ? begin_step(player, time) : 0;

	if (err || !find_post(player, sends, stage, &queue->next))
		return err ?: -EPROTO;
	*ticket = (struct emu_ticket){ player->steps, queue->next };
	player->posted++;
	if (!queue->parts) {
		player->seen[queue->next].time = time;
		emu_pipeline_post(pipeline, &own_program(player)->instructions[queue->next], time);
	}
	queue->parts = (queue->parts + 1) % player->tensors;
	queue->next += !queue->parts;
	return 0;
}

int64_t emu_player_peer_posts(struct emu_player *player, struct emu_ticket ticket)
{
	if (ticket.step != player->steps)
		return EMU_LONG_AGO;
	return emu_pipeline_peer_posts(&player->pipeline,
				       &own_program(player)->instructions[ticket.instruction]);
}

void emu_player_awaited(struct emu_player *player, struct emu_ticket ticket, int64_t since,
			int64_t time)
{
	uint32_t await =
		player->awaits[own_program(player)->instructions[ticket.instruction].number];
	struct emu_seen *seen;

	if (ticket.step != player->steps || !await)
		return;
	seen = &player->seen[await - 1];
	seen->since = seen->since ?: since;
	seen->time = emu_max(seen->time, time);
}

int64_t emu_player_meet(struct emu_player *player, const bool *meeting)
{
	struct emu_pipeline *pipeline = &player->pipeline;
	int64_t own = player->passes.end, last = own;

	pipeline->stages[pipeline->real].clock = own;
	for (uint32_t i = 0; i < pipeline->shape.stages; i++)
		if (meeting[i])
			last = emu_max(last, pipeline->stages[i].clock);
	for (uint32_t i = 0; i < pipeline->shape.stages; i++)
		if (meeting[i])
			pipeline->stages[i].clock = last;
	player->passes.end = last;
	return last - own;
}
