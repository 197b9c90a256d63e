// SPDX-License-Identifier: MIT
/* NCCL's messages, as the inputs and steps of a schedule. */
#include "libemu/array.h"
#include "libemu/nccl/plan_private.h"

static struct emu_planned_socket *socket_of(struct emu_planner *planner,
					    const struct emu_nccl_connection *connection)
{
	return &planner->sockets[connection->socket];
}

/* Whether @step is just one more frame of @last. */
static bool continues(const struct emu_step *last, const struct emu_step *step)
{
	const struct emu_wait *earlier = &last->waits[0], *wait = &step->waits[0];

	return last->length == step->length && last->at_ns == step->at_ns &&
	       last->transit_ns == step->transit_ns && earlier->edge == wait->edge &&
	       (wait->edge == EMU_EDGE_NONE ||
		(earlier->input == wait->input && earlier->delay_ns == wait->delay_ns &&
		 earlier->first + last->count == wait->first));
}

static void add_step(struct emu_planner *planner, const struct emu_nccl_connection *connection,
		     struct emu_step *step)
{
	struct emu_schedule *schedule = &planner->plan->schedule;
	uint32_t *last = &socket_of(planner, connection)->step;

	step->peer = connection->socket;
	step->after = *last;
	step->waits[0].stride = 1;
	planner->plan->received += step->count * (EMU_NCCL_HEADER + step->length);
	if (*last && continues(&schedule->steps[*last - 1], step))
		schedule->steps[*last - 1].count += step->count;
	else if (schedule->nr_steps == EMU_MAX_STEPS)
		planner->error = -E2BIG;
	else if (EMU_APPEND(schedule->steps, schedule->nr_steps, step))
		*last = schedule->nr_steps;
	else
		planner->error = -ENOMEM;
}

void emu_planner_emit(struct emu_planner *planner, const struct emu_nccl_connection *connection,
		      struct emu_step step)
{
	step.count = 1;
	step.at_ns += planner->plan->end_ns;
	if (!planner->error)
		add_step(planner, connection, &step);
}

struct emu_wait emu_planner_expect(struct emu_planner *planner, const struct emu_nccl_part *part,
				   const struct emu_nccl_connection *connection)
{
	struct emu_schedule *schedule = &planner->plan->schedule;
	uint32_t *index = &socket_of(planner, connection)->input;
	const struct emu_input fresh = { .peer = connection->socket };
	struct emu_wait first = { .edge = EMU_EDGE_END };
	struct emu_input *input;

	if (!*index && EMU_APPEND(schedule->inputs, schedule->nr_inputs, &fresh))
		*index = schedule->nr_inputs;
	if (!*index) {
		planner->error = -ENOMEM;
		return first;
	}
	input = &schedule->inputs[*index - 1];
	first.input = *index - 1;
	first.first = input->count;
	input->count = (uint32_t)emu_min((int64_t)input->count + connection->messages, UINT32_MAX);
	if (!emu_nccl_runs_ahead(part->op.kind))
		return first;
	if (planner->situation->thinned)
		add_step(planner, connection,
			 &(struct emu_step){ .count = connection->messages, .waits = { first } });
	else
		input->flags = EMU_INPUT_HOLD;
	return first;
}

const struct emu_nccl_connection *emu_planner_connection(struct emu_planner *planner,
							 const struct emu_nccl_part *part,
							 uint32_t peer, bool sends,
							 int64_t messages)
{
	const struct emu_nccl_connection *connection = emu_nccl_connection(part, peer, sends);

	if (connection && connection->messages == messages &&
	    connection->socket < planner->situation->nr_sockets)
		return connection;
	planner->error = -EPROTO;
	return NULL;
}
