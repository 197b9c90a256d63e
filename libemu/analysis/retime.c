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
#include <string.h>
#include <sys/param.h>

#include "libemu/analysis/gpu_waits.h"
#include "libemu/analysis/sharing.h"

#define WORKERS 2 /* Gloo's threads for each group. NCCL runs one kernel at a time */

struct group {
	struct task *next; /* the first that has not started */
	int running, workers;
};

struct task {
	struct emu_flow flow; /* first, so that the link's flows lead back here */
	const struct emu_record_op *op;
	struct group *group; /* NULL for sends and receives, which need no worker */
	struct task *next;   /* in the group */
	bool done;
};

struct replay {
	const struct emu_record *record;
	struct task *tasks;  /* in the order of issue */
	struct task **order; /* sorted as each stage needs; at last by real end */
	struct group *groups;
	size_t nr_tasks, unmodelled;
	size_t issued, awaited, wait; /* how far we are in @tasks, @order and the record's waits */
	int64_t real_now;
	struct emu_sharing link;
};

static const struct emu_record_op *op_at(const void *place)
{
	return (*(struct task *const *)place)->op;
}

static int compare_shapes(const void *a, const void *b)
{
	return memcmp(&op_at(a)->op, &op_at(b)->op, sizeof(struct emu_op)) ?:
		       memcmp(&op_at(a)->method, &op_at(b)->method, sizeof(struct emu_method));
}

static int compare_groups(const void *a, const void *b)
{
	const struct emu_record_op *x = op_at(a), *y = op_at(b);

	if (x->group != y->group)
		return x->group > y->group ? 1 : -1;
	return (x > y) - (x < y);
}

static int compare_ends(const void *a, const void *b)
{
	return (op_at(a)->end > op_at(b)->end) - (op_at(a)->end < op_at(b)->end);
}

static struct emu_flow model_flow(const struct emu_record_op *op, const struct emu_op_time *time,
				  bool stragglers)
{
	double use = time->rank_ns > 0 ? fmin(1, (double)time->link_ns / time->rank_ns) : 0;
	double busier = MAX(op->sent, op->received);
	struct emu_flow flow = {
		.delay = MAX(op->lag, 0),
		.work = time->rank_ns,
		.out = busier ? use * op->sent / busier : use,
		.in = busier ? use * op->received / busier : use,
	};

	/* The timer leaves stragglers out; the simulation that the run followed did not. */
	if (stragglers)
		flow.delay = fmax(flow.delay, op->planned - flow.work);
	return flow;
}

static bool is_sound(const struct emu_op *op)
{
	return op->kind < EMU_OP_KINDS && op->rank < op->ranks && op->root < op->ranks && op->width;
}

/* Each call of @timer is a simulation, so alike operations share one, at their mean host delay. */
static void time_alike(struct replay *replay, struct task **tasks, size_t n, emu_op_timer *timer)
{
	struct emu_config config = replay->record->config;
	const struct emu_op *shape = &tasks[0]->op->op;
	struct emu_op_time time;
	double host_delays = 0;
	bool modelled;

	for (size_t i = 0; i < n; i++)
		host_delays += tasks[i]->op->host_delay;
	config.host_delay_ns = llround(host_delays / n);
	modelled = is_sound(shape) && tasks[0]->op->dictated == EMU_ABSENT &&
		   !timer(&config, shape, &tasks[0]->op->method, &time);
	for (size_t i = 0; i < n; i++) {
		const struct emu_record_op *op = tasks[i]->op;

		if (op->dictated != EMU_ABSENT) {
			tasks[i]->flow = model_flow(op,
						    &(struct emu_op_time){ .rank_ns = op->dictated,
									   .link_ns = op->busy },
						    false);
		} else if (modelled) {
			tasks[i]->flow = model_flow(op, &time, config.nr_peers);
		} else {
			tasks[i]->flow.delay = fmax(op->end - op->start - op->late - op->stall, 0);
			replay->unmodelled++;
		}
	}
}

/* Lines up one group's tasks. Each keeps the time that a free worker really took to begin it. */
static void line_up(struct group *group, struct task **tasks, size_t n)
{
	int64_t free_at[WORKERS] = { 0 };
	struct task **tail = &group->next;

	group->workers = tasks[0]->op->method.library == EMU_NCCL ? 1 : WORKERS;
	for (size_t i = 0; i < n; i++) {
		const struct emu_record_op *op = tasks[i]->op;
		int64_t *worker = &free_at[group->workers > 1 && free_at[1] < free_at[0]];

		if (emu_op_paired(&op->op)) {
			tasks[i]->flow.delay += op->start - op->issue;
			continue;
		}
		tasks[i]->flow.delay += fmax(op->start - MAX(op->issue, *worker), 0);
		*worker = op->end;
		tasks[i]->group = group;
		*tail = tasks[i];
		tail = &tasks[i]->next;
	}
}

static void prepare(struct replay *replay, emu_op_timer *timer)
{
	struct task **order = replay->order;
	struct group *group = replay->groups;
	size_t n = replay->nr_tasks;

	qsort(order, n, sizeof(struct task *), compare_shapes);
	for (size_t first = 0, end = 0; first < n; first = end) {
		while (end < n && !compare_shapes(&order[first], &order[end]))
			end++;
		time_alike(replay, order + first, end - first, timer);
	}
	qsort(order, n, sizeof(struct task *), compare_groups);
	for (size_t first = 0, end = 0; first < n; first = end) {
		while (end < n && order[first]->op->group == order[end]->op->group)
			end++;
		line_up(group++, order + first, end - first);
	}
	qsort(order, n, sizeof(struct task *), compare_ends);
}

static bool is_issued(const struct replay *replay, const struct task *task)
{
	return task < replay->tasks + replay->issued;
}

static void dispatch(struct replay *replay, struct group *group)
{
	while (group->running < group->workers && group->next && is_issued(replay, group->next)) {
		emu_sharing_start(&replay->link, &group->next->flow);
		group->next = group->next->next;
		group->running++;
	}
}

/* False if no task ends before @until. */
static bool end_one(struct replay *replay, double until)
{
	struct task *task = (struct task *)emu_sharing_run(&replay->link, until);

	if (!task)
		return false;
	task->done = true;
	if (task->group) {
		task->group->running--;
		dispatch(replay, task->group);
	}
	return true;
}

static void keep_until(struct replay *replay, int64_t real_time)
{
	double until = replay->link.now + (real_time - replay->real_now);

	while (end_one(replay, until))
		;
	replay->real_now = real_time;
}

static void wait_until(struct replay *replay, int64_t real_time)
{
	for (; replay->awaited < replay->nr_tasks; replay->awaited++) {
		const struct task *task = replay->order[replay->awaited];

		if (task->op->end > real_time + EMU_STAMP_SLACK_NS || !is_issued(replay, task))
			break;
		while (!task->done && end_one(replay, INFINITY))
			;
		replay->real_now = MAX(replay->real_now, MIN(task->op->end, real_time));
	}
	keep_until(replay, real_time);
}

static void follow_thread(struct replay *replay, int64_t real_time)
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

/* Returns the time in the replay that answers to @real_time. */
static double play_until(struct replay *replay, int64_t real_time)
{
	while (replay->issued < replay->nr_tasks) {
		struct task *task = &replay->tasks[replay->issued];

		if (task->op->issue >= real_time)
			break;
		follow_thread(replay, task->op->issue);
		replay->issued++;
		if (task->group)
			dispatch(replay, task->group);
		else
			emu_sharing_start(&replay->link, &task->flow);
	}
	follow_thread(replay, real_time);
	return replay->link.now;
}

static void play(struct replay *replay, emu_op_timer *timer, struct emu_steps *steps)
{
	const struct emu_record *record = replay->record;

	for (size_t i = 0; i < record->nr_ops; i++) {
		if (!emu_op_finished(&record->ops[i]))
			continue;
		replay->tasks[replay->nr_tasks].op = &record->ops[i];
		replay->order[replay->nr_tasks] = &replay->tasks[replay->nr_tasks];
		replay->nr_tasks++;
	}
	prepare(replay, timer);
	for (size_t i = 0; i < steps->count; i++) {
		double start = play_until(replay, steps->step[i].span.start);

		steps->step[i].retimed = play_until(replay, steps->step[i].span.end) - start;
	}
}

int emu_retime_steps(const struct emu_record *record, emu_op_timer *timer, struct emu_steps *steps,
		     size_t *unmodelled)
{
	struct replay replay = {
		.record = record,
		.tasks = calloc(record->nr_ops + 1, sizeof(struct task)),
		.order = calloc(record->nr_ops + 1, sizeof(struct task *)),
		.groups = calloc(record->nr_ops + 1, sizeof(struct group)),
		.real_now = record->start,
	};
	int err = emu_sharing_init(&replay.link, record->nr_ops);

	if (!replay.tasks || !replay.order || !replay.groups)
		err = -ENOMEM;
	if (!err && steps->count)
		play(&replay, timer, steps);
	*unmodelled = replay.unmodelled;
	emu_sharing_free(&replay.link);
	free(replay.tasks);
	free(replay.order);
	free(replay.groups);
	return err;
}
