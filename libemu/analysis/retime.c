// SPDX-License-Identifier: MIT
/*
 * Time outside waits is replayed as it was. The record does not say what a wait was for, so in the
 * replay it lasts until everything that had really ended by then has ended again, and then for as
 * long as the thread really took to wake up.
 */
#include "libemu/analysis/retime.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "libemu/analysis/gpu_waits.h"
#include "libemu/array.h"

#define WORKERS 2 /* Gloo's threads for each group. NCCL runs one kernel at a time */
#define NONE UINT32_MAX

struct group {
	uint32_t first, next; /* of its tasks; the first that has not started */
	int running, workers;
};

/* One for each of the record's operations. */
struct task {
	struct emu_sharer flow; /* first, so that the link's flows lead back here */
	struct emu_shape_time own,
		other;	/* as the timer has it: on the run's links; on the terms' */
	float handover; /* from its turn until the library really began it */
	uint32_t group; /* NONE for sends and receives, which need no worker */
	uint32_t next;	/* in the group */
	bool done;
};

struct emu_replay {
	const struct emu_record *record;
	const struct emu_steps *steps;
	const struct emu_order *by_end;
	emu_op_timer *timer;
	struct emu_shapes shapes;
	struct emu_shape_time *times; /* for each shape */
	struct task *tasks;
	struct group *groups;
	size_t nr_groups;

	struct emu_replay_terms terms;
	size_t issued, awaited, wait; /* how far we are in @tasks, @by_end and the record's waits */
	int64_t real_now;
	struct emu_sharing link;
};

static const struct task *task_of(const struct emu_replay *replay, const struct emu_record_op *op)
{
	return &replay->tasks[op - replay->record->ops];
}

static bool is_modelled(const struct emu_replay *replay, const struct emu_record_op *op)
{
	return op->dictated != EMU_ABSENT || task_of(replay, op)->own.alone != EMU_ABSENT;
}

static struct emu_sharer flow_of(const struct emu_record_op *op, struct emu_shape_time time,
				 double lag)
{
	double use = time.alone > 0 ? fmin(1, time.link / time.alone) : 0;
	double busier = MAX(op->sent, op->received);

	return (struct emu_sharer){
		.delay = lag,
		.work = time.alone,
		.out = busier ? use * op->sent / busier : use,
		.in = busier ? use * op->received / busier : use,
	};
}

static struct emu_shape_time own_time(const struct emu_replay *replay,
				      const struct emu_record_op *op)
{
	if (op->dictated != EMU_ABSENT)
		return (struct emu_shape_time){ op->dictated, op->busy };
	return task_of(replay, op)->own;
}

static double lag_of(const struct emu_replay *replay, const struct emu_record_op *op)
{
	/* The timer leaves stragglers out; the simulation that the run followed did not. */
	if (op->dictated == EMU_ABSENT && replay->record->config.nr_peers)
		return fmax(MAX(op->lag, 0), op->planned - own_time(replay, op).alone);
	return MAX(op->lag, 0);
}

struct emu_sharer emu_replay_flow(const struct emu_replay *replay, const struct emu_record_op *op)
{
	if (!is_modelled(replay, op))
		return (struct emu_sharer){};
	return flow_of(op, own_time(replay, op), lag_of(replay, op));
}

/* A dictated time may be a plug-in's, so the other links change it as they change the model's. */
static struct emu_sharer flow_on_terms(const struct emu_replay *replay,
				       const struct emu_record_op *op)
{
	const struct emu_shape_time *own = &task_of(replay, op)->own;
	const struct emu_shape_time *other = &task_of(replay, op)->other;
	struct emu_shape_time time = own_time(replay, op);
	double lag = replay->terms.punctual ? 0 : lag_of(replay, op), ratio = 1;

	if (!is_modelled(replay, op))
		return (struct emu_sharer){
			.delay = fmax(op->end - op->start - op->late - op->stall, 0)
		};
	if (replay->terms.instant) {
		ratio = 0;
	} else if (replay->terms.links && own->alone > 0 && other->alone != EMU_ABSENT) {
		ratio = other->alone / own->alone;
		time.link *= own->link > 0 ? other->link / own->link : 1;
	}
	time.alone *= ratio;
	return flow_of(op, time, emu_has_late_peers(replay->record) ? lag : lag * ratio);
}

/* Lines up one group's tasks. Each keeps the time that a free worker really took to begin it. */
static int line_up(struct emu_replay *replay, const uint32_t *members, size_t n)
{
	const struct emu_record_op *ops = replay->record->ops;
	struct group group = { .workers = ops[*members].method.library == EMU_NCCL ? 1 : WORKERS };
	int64_t free_at[WORKERS] = { 0 };
	uint32_t *tail = &group.first;

	for (size_t i = 0; i < n; i++) {
		const struct emu_record_op *op = &ops[members[i]];
		int64_t *worker = &free_at[group.workers > 1 && free_at[1] < free_at[0]];
		struct task *task = &replay->tasks[members[i]];

		if (emu_op_paired(&op->op)) {
			task->handover = (float)(op->start - op->issue);
			task->group = NONE;
			continue;
		}
		task->handover = (float)MAX(op->start - MAX(op->issue, *worker), 0);
		task->group = replay->nr_groups;
		*worker = op->end;
		*tail = members[i];
		tail = &task->next;
	}
	*tail = NONE;
	return EMU_APPEND(replay->groups, replay->nr_groups, &group) ? 0 : -ENOMEM;
}

static struct emu_sort_key key_of_group(const struct emu_record_op *op)
{
	return (struct emu_sort_key){ .major = op->group };
}

static int make_tasks(struct emu_replay *replay)
{
	const struct emu_record_op *ops = replay->record->ops;
	struct emu_order order;
	int err = emu_order_ops(replay->record, key_of_group, &order);

	replay->tasks = calloc(replay->record->nr_ops + 1, sizeof(*replay->tasks));
	err = replay->tasks ? err : -ENOMEM;
	for (size_t first = 0, end = 0; !err && first < order.count; first = end) {
		while (end < order.count &&
		       ops[order.index[first]].group == ops[order.index[end]].group)
			end++;
		err = line_up(replay, order.index + first, end - first);
	}
	free(order.index);
	return err;
}

/* Each task gets a copy, since looking it up in the midst of a replay would miss the cache. */
static void time_tasks(struct emu_replay *replay, const struct emu_config *other_links)
{
	emu_shapes_time(&replay->shapes, other_links ?: &replay->record->config, replay->timer,
			other_links, replay->times);
	for (size_t i = 0; i < replay->record->nr_ops; i++) {
		struct task *task = &replay->tasks[i];

		*(other_links ? &task->other : &task->own) = replay->times[replay->shapes.of[i]];
	}
}

static int find_shapes(struct emu_replay *replay)
{
	const struct emu_steps *steps = replay->steps;
	int64_t steady_from =
		emu_steps_steady(steps) ? steps->step[steps->first_steady].span.start : INT64_MAX;

	if (emu_shapes_find(&replay->shapes, replay->record, steady_from))
		return -ENOMEM;
	replay->times = calloc(replay->shapes.count + 1, sizeof(*replay->times));
	return replay->times ? 0 : -ENOMEM;
}

struct emu_replay *emu_replay_create(const struct emu_record *record, const struct emu_steps *steps,
				     const struct emu_order *by_end, emu_op_timer *timer)
{
	struct emu_replay *replay = malloc(sizeof(*replay));

	if (!replay)
		return NULL;
	*replay = (struct emu_replay){ record, steps, by_end, .timer = timer };
	if (find_shapes(replay) || make_tasks(replay) ||
	    emu_sharing_init(&replay->link, record->nr_ops)) {
		emu_replay_destroy(replay);
		return NULL;
	}
	time_tasks(replay, NULL);
	return replay;
}

void emu_replay_destroy(struct emu_replay *replay)
{
	if (!replay)
		return;
	emu_shapes_free(&replay->shapes);
	emu_sharing_free(&replay->link);
	free(replay->times);
	free(replay->tasks);
	free(replay->groups);
	free(replay);
}

size_t emu_replay_unmodelled(const struct emu_replay *replay)
{
	size_t count = 0;

	for (size_t i = 0; i < replay->by_end->count; i++)
		count += !is_modelled(replay, &replay->record->ops[replay->by_end->index[i]]);
	return count;
}

static void dispatch(struct emu_replay *replay, struct group *group)
{
	while (group->running < group->workers && group->next < replay->issued) {
		struct task *task = &replay->tasks[group->next];

		emu_sharing_start(&replay->link, &task->flow);
		group->next = task->next;
		group->running++;
	}
}

/* False if no task ends before @until. */
static bool end_one(struct emu_replay *replay, double until)
{
	struct task *task = (struct task *)emu_sharing_run(&replay->link, until);

	if (!task)
		return false;
	task->done = true;
	if (task->group != NONE) {
		replay->groups[task->group].running--;
		dispatch(replay, &replay->groups[task->group]);
	}
	return true;
}

static void keep_until(struct emu_replay *replay, int64_t real_time)
{
	double until = replay->link.now + (real_time - replay->real_now);

	while (end_one(replay, until))
		;
	replay->real_now = real_time;
}

static void wait_until(struct emu_replay *replay, int64_t real_time)
{
	for (; replay->awaited < replay->by_end->count; replay->awaited++) {
		uint32_t index = replay->by_end->index[replay->awaited];
		int64_t end = replay->record->ops[index].end;

		if (end > real_time + EMU_STAMP_SLACK_NS || index >= replay->issued)
			break;
		while (!replay->tasks[index].done && end_one(replay, INFINITY))
			;
		replay->real_now = MAX(replay->real_now, MIN(end, real_time));
	}
	keep_until(replay, real_time);
}

static void follow_thread(struct emu_replay *replay, int64_t real_time)
{
	const struct emu_record *record = replay->record;

	while (replay->real_now < real_time) {
		const struct emu_span *wait =
			replay->wait < record->nr_waits ? &record->waits[replay->wait] : NULL;

		if (!wait)
			keep_until(replay, real_time);
		else if (replay->real_now < wait->start)
			keep_until(replay, MIN(wait->start, real_time));
		else if (replay->real_now < wait->end)
			wait_until(replay, MIN(wait->end, real_time));
		else
			replay->wait++;
	}
}

static void issue(struct emu_replay *replay, const struct emu_record_op *op)
{
	struct task *task = &replay->tasks[replay->issued++];

	task->flow = flow_on_terms(replay, op);
	task->flow.delay += task->handover;
	task->done = false;
	if (task->group != NONE)
		dispatch(replay, &replay->groups[task->group]);
	else
		emu_sharing_start(&replay->link, &task->flow);
}

static void play_until(struct emu_replay *replay, int64_t real_time)
{
	while (replay->issued < replay->record->nr_ops) {
		const struct emu_record_op *op = &replay->record->ops[replay->issued];

		if (op->issue >= real_time)
			break;
		if (!emu_op_finished(op)) {
			replay->issued++;
			continue;
		}
		follow_thread(replay, op->issue);
		issue(replay, op);
	}
	follow_thread(replay, real_time);
}

static void start_over(struct emu_replay *replay, struct emu_replay_terms terms)
{
	replay->terms = terms;
	replay->issued = replay->awaited = replay->wait = 0;
	replay->real_now = replay->record->start;
	for (size_t i = 0; i < replay->nr_groups; i++) {
		replay->groups[i].next = replay->groups[i].first;
		replay->groups[i].running = 0;
	}
	emu_sharing_clear(&replay->link);
	if (terms.links)
		time_tasks(replay, terms.links);
}

void emu_replay_play(struct emu_replay *replay, struct emu_replay_terms terms,
		     struct emu_replayed_step *replayed)
{
	const struct emu_sharing *link = &replay->link;

	start_over(replay, terms);
	for (size_t i = 0; i < replay->steps->count; i++) {
		struct emu_span span = replay->steps->step[i].span;
		double start, busy;

		play_until(replay, span.start);
		start = link->now;
		busy = link->busy;
		play_until(replay, span.end);
		replayed[i] = (struct emu_replayed_step){ link->now - start, link->busy - busy };
	}
}
