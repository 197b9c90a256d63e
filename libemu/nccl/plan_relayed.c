// SPDX-License-Identifier: MIT
/* Trees and chains are simulated, and the peers then send when they did in the simulation. */
#include "libemu/array.h"
#include "libemu/nccl/cast.h"
#include "libemu/nccl/plan_private.h"
#include "libemu/nccl/tree.h"

struct channel {
	const struct emu_nccl_part *first; /* NULL if the passage does not use it */
	struct emu_lane lane;
	struct emu_role role;
	uint32_t planned; /* messages of the lane */
};

struct scene {
	struct emu_planner *planner;
	struct emu_stage stage;
	struct emu_cast cast;
	struct channel channels[EMU_NCCL_MAX_CHANNELS];
};

static bool extend_lane(struct emu_lane *lane, const struct emu_nccl_part *part)
{
	struct emu_lane_message message = { .task_start = lane->count };

	for (int64_t i = 0; i < emu_nccl_messages(part); i++) {
		message.bytes = (uint32_t)emu_nccl_message_bytes(part, part->op.rank, i);
		if (!EMU_APPEND(lane->messages, lane->count, &message))
			return false;
	}
	return true;
}

static void set_starts(struct scene *scene, const struct emu_nccl_part *part)
{
	const struct emu_nccl_lags lags = emu_cast_lags(part, &scene->planner->plan->lags);

	for (uint32_t i = 0; i < scene->cast.nr_nodes; i++) {
		struct emu_node *node = &scene->stage.nodes[i];

		node->start = lags.start[i];
		if (lags.busy[i])
			node->link.egress = node->start + lags.busy[i];
	}
}

static void set_up(struct scene *scene, const struct emu_passage *passage)
{
	struct emu_stage *stage = &scene->stage;
	int64_t round_bytes = 0;

	for (size_t i = 0; i < passage->nr_parts; i++) {
		const struct emu_nccl_part *part = &passage->parts[i];
		struct channel *channel = &scene->channels[part->channel];

		stage->failed |= !extend_lane(&channel->lane, part);
		if (!channel->first)
			round_bytes += emu_nccl_message_bytes(part, part->op.rank, 0);
		channel->first = channel->first ?: part;
	}
	for (int i = 0; i < EMU_NCCL_MAX_CHANNELS; i++) {
		struct channel *channel = &scene->channels[i];

		if (!channel->first)
			continue;
		channel->role =
			emu_cast_channel(stage, channel->first, &channel->lane, round_bytes);
		emu_stage_watch(stage, channel->role.from_parent);
		emu_stage_watch(stage, channel->role.to_parent);
		emu_stage_watch(stage, channel->role.from_children[0]);
		emu_stage_watch(stage, channel->role.from_children[1]);
	}
	set_starts(scene, passage->parts);
}

/* It leaves when the one before it has, so the real rank's link carries what it did before. */
static struct emu_step step_of(const struct scene *scene, const struct emu_hop *hop, uint32_t index)
{
	const struct emu_nccl_situation *situation = scene->planner->situation;
	int64_t latency = situation->link->settings.latency_ns;
	struct emu_step step = { .length = hop->from->lane->messages[index].bytes,
				 .at_ns = hop->times[index].left };

	if (index)
		step.at_ns = emu_max(step.at_ns, hop->times[index - 1].arrived - latency);
	/* A NIC knows nothing of the peer's link, so the last byte is held back for that. */
	step.transit_ns = emu_max(
		hop->times[index].arrived - step.at_ns - (situation->packets ? latency : 0), 0);
	return step;
}

/* The least time from a message's reaching the real rank's parent until its sum leaves there. */
static int64_t turn_at_root(const struct scene *scene, const struct emu_nccl_part *part,
			    const struct emu_step *step, int64_t reached)
{
	const struct emu_link_model *link = scene->stage.model;
	int64_t hops = 2 * (emu_nccl_depth(part->op.ranks, part->op.rank, part->second_tree) - 1);
	int64_t hop = emu_link_time(link, step->length) + link->settings.latency_ns;
	int64_t idle = hops * hop + (hops + 1) * scene->stage.host_ns;

	return emu_max(emu_min(idle, step->at_ns - reached), 0);
}

/* @cause is the real rank's first message up the tree, if these come down it. */
static void plan_receives(struct scene *scene, const struct emu_nccl_part *part,
			  const struct emu_nccl_connection *connection, const struct emu_hop *hop,
			  const struct emu_wait *cause)
{
	const struct channel *channel = &scene->channels[part->channel];

	for (uint32_t i = 0; i < connection->messages; i++) {
		uint32_t index = channel->planned + i;
		struct emu_step step = step_of(scene, hop, index);

		if (cause) {
			step.waits[0] = *cause;
			step.waits[0].first += i;
			step.waits[0].delay_ns = turn_at_root(
				scene, part, &step, channel->role.to_parent->times[index].arrived);
		}
		emu_planner_emit(scene->planner, connection, step);
	}
}

static void plan_part(struct scene *scene, const struct emu_nccl_part *part)
{
	struct emu_nccl_connection list[EMU_NCCL_MAX_CONNECTIONS];
	struct channel *channel = &scene->channels[part->channel];
	const struct emu_role *role = &channel->role;
	size_t count = emu_nccl_connections(part, list), child = 0;
	uint32_t messages = (uint32_t)emu_nccl_messages(part);
	const struct emu_nccl_connection *from_parent = NULL;
	struct emu_planner *planner = scene->planner;
	struct emu_wait sent = {};
	int64_t bytes = 0;

	for (uint32_t i = 0; i < messages; i++)
		bytes += EMU_NCCL_HEADER + channel->lane.messages[channel->planned + i].bytes;
	/* The parent's two connections come last. */
	for (size_t i = 0; i < count; i++) {
		const struct emu_nccl_connection *connection = emu_planner_connection(
			planner, part, list[i].peer, list[i].sends, messages);

		if (!connection)
			return;
		if (connection->sends) {
			sent = emu_planner_expect(planner, part, connection);
			planner->plan->sent += bytes;
		} else if (role->from_parent && i + 2 >= count) {
			from_parent = connection;
		} else {
			plan_receives(scene, part, connection, role->from_children[child++], NULL);
		}
	}
	if (from_parent)
		plan_receives(scene, part, from_parent, role->from_parent,
			      role->to_parent ? &sent : NULL);
	channel->planned += messages;
}

static void read_ends(const struct scene *scene, struct emu_nccl_plan *plan)
{
	int64_t end = scene->stage.nodes[scene->cast.real].end;

	plan->end_ns += end;
	plan->lags = (struct emu_nccl_lags){ .cast = scene->cast.name };
	for (uint32_t i = 0; i < scene->cast.nr_nodes; i++) {
		const struct emu_node *node = &scene->stage.nodes[i];

		plan->lags.start[i] = node->end - end;
		plan->lags.busy[i] = emu_max(node->link.egress - node->end, 0);
	}
}

void emu_plan_relayed(struct emu_planner *planner, const struct emu_passage *passage)
{
	struct scene scene = { .planner = planner, .cast = emu_cast_of(passage->parts) };

	emu_stage_init(&scene.stage, planner->situation->link, planner->situation->host_ns);
	set_up(&scene, passage);
	emu_stage_play(&scene.stage);
	if (scene.stage.failed)
		planner->error = -ENOMEM;
	for (size_t i = 0; i < passage->nr_parts && !planner->error; i++)
		plan_part(&scene, &passage->parts[i]);
	read_ends(&scene, planner->plan);
	emu_stage_free(&scene.stage);
	for (int i = 0; i < EMU_NCCL_MAX_CHANNELS; i++)
		free(scene.channels[i].lane.messages);
}
