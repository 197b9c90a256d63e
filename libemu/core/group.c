// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Loads schedules, and matches the real rank's frames with the runs that expect them. */
#include "libemu/core/stepper_private.h"

/* Enough for the opening frames of an all-to-all in the largest group. */
#define MAX_LOG_LENGTH (1u << 19)

int emu_stepper_init(struct emu_stepper *stepper, const struct emu_stepper_ops *ops, void *owner,
		     const struct emu_link_settings *settings)
{
	/* It is too large for a copy on the kernel's stack. */
	memset(stepper, 0, sizeof(*stepper));
	stepper->ops = ops;
	stepper->owner = owner;
	stepper->budget.limit = SIZE_MAX;
	emu_list_init(&stepper->spare_frames);
	for (uint32_t i = 0; i < EMU_MAX_PORTS; i++) {
		emu_link_init(&stepper->ports[i].link);
		stepper->ports[i].detour_until = EMU_LONG_AGO;
	}
	return emu_link_model_init(&stepper->model, settings);
}

int emu_stepper_tune(struct emu_stepper *stepper, const struct emu_link_settings *settings,
		     int64_t now)
{
	emu_timeline_run(&stepper->timeline, now);
	return emu_link_model_init(&stepper->model, settings);
}

static void *duplicate(struct emu_budget *budget, const void *array, size_t count, size_t size)
{
	void *copy = emu_alloc(budget, count, size);

	if (copy && count)
		memcpy(copy, array, count * size);
	return copy;
}

int emu_script_load(struct emu_stepper *stepper, const struct emu_schedule *schedule,
		    struct emu_script **script)
{
	struct emu_budget *budget = &stepper->budget;
	struct emu_script *new;

	if (emu_schedule_fault(schedule))
		return -EINVAL;
	new = emu_alloc(budget, 1, sizeof(*new));
	if (!new)
		return -ENOMEM;
	new->users = 1;
	new->schedule = *schedule;
	new->schedule.inputs =
		duplicate(budget, schedule->inputs, schedule->nr_inputs, sizeof(struct emu_input));
	new->schedule.steps =
		duplicate(budget, schedule->steps, schedule->nr_steps, sizeof(struct emu_step));
	if (!new->schedule.inputs || !new->schedule.steps) {
		emu_script_put(new);
		return -ENOMEM;
	}
	for (uint32_t i = 0; i < schedule->nr_inputs; i++) {
		new->first_stamp[i] = new->nr_stamps;
		new->nr_stamps += schedule->inputs[i].count;
	}
	if (schedule->link.rate_bits_per_s)
		emu_link_model_init(&new->model, &schedule->link);
	*script = new;
	return 0;
}

void emu_script_put(struct emu_script *script)
{
	if (--script->users)
		return;
	emu_free(script->schedule.inputs);
	emu_free(script->schedule.steps);
	emu_free(script);
}

int emu_group_open(struct emu_stepper *stepper, uint32_t nr_peers,
		   const struct emu_frame_format *format, struct emu_group **group)
{
	struct emu_group *new;

	if (!nr_peers || nr_peers > EMU_MAX_PEERS || !emu_frame_format_valid(format))
		return -EINVAL;
	new = emu_alloc(&stepper->budget, 1, sizeof(*new));
	if (!new)
		return -ENOMEM;
	new->sockets = emu_alloc(&stepper->budget, nr_peers, sizeof(struct emu_socket *));
	if (!new->sockets) {
		emu_free(new);
		return -ENOMEM;
	}
	new->stepper = stepper;
	new->format = *format;
	new->nr_peers = nr_peers;
	emu_list_init(&new->runs);
	emu_list_init(&new->log);
	*group = new;
	return 0;
}

bool emu_group_has_runs(const struct emu_group *group)
{
	return !emu_list_empty(&group->runs);
}

void emu_group_close(struct emu_group *group)
{
	for (uint32_t peer = 0; peer < group->nr_peers; peer++)
		if (group->sockets[peer])
			emu_socket_destroy(group->sockets[peer]);
	emu_list_for_each(struct emu_run, run, &group->runs, node)
		emu_run_finish(run);
	emu_frames_trim(group->stepper);
	emu_free(group->sockets);
	emu_free(group);
}

struct emu_socket *emu_group_socket(struct emu_group *group, uint32_t peer)
{
	if (!group->sockets[peer])
		group->sockets[peer] = emu_socket_create(group, peer);
	return group->sockets[peer];
}

int emu_group_attach(struct emu_group *group, uint32_t peer, void *owner,
		     struct emu_socket **socket)
{
	if (peer >= group->nr_peers || !owner)
		return -EINVAL;
	*socket = emu_group_socket(group, peer);
	if (!*socket)
		return -ENOMEM;
	if ((*socket)->owner)
		return -EEXIST;
	(*socket)->owner = owner;
	return 0;
}

int emu_group_take(struct emu_group *group, struct emu_frame *frame)
{
	emu_list_for_each(struct emu_run, run, &group->runs, node)
		if (emu_run_claim(run, frame))
			return 0;
	if (group->log_length == MAX_LOG_LENGTH)
		return -ENOBUFS;
	group->log_length++;
	emu_list_append(&group->log, &frame->log);
	return 0;
}

int emu_group_start(struct emu_group *group, struct emu_script *script,
		    const struct emu_start *start)
{
	struct emu_run *run;

	if (script->schedule.nr_peers != group->nr_peers || start->origin < EMU_LONG_AGO / 2 ||
	    start->origin > EMU_NEVER / 2 || start->time < 0 || start->time > EMU_NEVER / 2 ||
	    start->finish < 0 || start->finish > EMU_NEVER / 2)
		return -EINVAL;
	run = emu_run_create(group, script, start);
	if (!run)
		return -ENOMEM;

	/* One frame more than there is, so that the run outlives this loop. */
	run->frames_left++;
	emu_list_for_each(struct emu_frame, frame, &group->log, log) {
		emu_platform_yield();
		if (!emu_run_claim(run, frame))
			continue;
		group->log_length--;
		emu_list_remove(&frame->log);
		emu_frame_settle(frame);
	}
	emu_run_frame_done(run, start->time);
	return 0;
}

int emu_group_query(const struct emu_group *group, uint64_t cookie, struct emu_run_state *state)
{
	emu_list_for_each(const struct emu_run, run, &group->runs, node) {
		if (run->start.cookie == cookie) {
			emu_run_state(run, state);
			return 0;
		}
	}
	return -ENOENT;
}
