// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An engine's life, and its worker, which is the only one to move bytes. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>

#include "kmod/compat/compat.h"
#include "kmod/engine.h"
#include "kmod/payload.h"

/* Requests get the lock in between, however far behind the worker is. */
#define TEMU_TURN_SOCKETS 16
#define TEMU_TURN_EVENTS 4096
#define TEMU_LATE_EVENT_GAP (100 * NSEC_PER_MSEC)
#define TEMU_INSIST_TRIES 100

static unsigned int max_engine_mib = 256;
module_param(max_engine_mib, uint, 0644);
MODULE_PARM_DESC(max_engine_mib, "Memory that a new engine may have, in MiB (256)");

void temu_engine_kick(struct temu_engine *engine)
{
	WRITE_ONCE(engine->kicked, true);
	wake_up_process(engine->worker);
}

void temu_engine_wake(struct temu_socket *socket)
{
	struct temu_engine *engine = socket->engine;

	spin_lock_bh(&engine->ready_lock);
	if (list_empty(&socket->ready))
		list_add_tail(&socket->ready, &engine->ready);
	spin_unlock_bh(&engine->ready_lock);
	/* The worker looks at the list again before it sleeps. */
	if (!in_task() || current != engine->worker)
		temu_engine_kick(engine);
}

static struct temu_socket *temu_engine_next_ready(struct temu_engine *engine)
{
	struct temu_socket *socket;

	spin_lock_bh(&engine->ready_lock);
	socket = list_first_entry_or_null(&engine->ready, struct temu_socket, ready);
	if (socket)
		list_del_init(&socket->ready);
	spin_unlock_bh(&engine->ready_lock);
	return socket;
}

static enum hrtimer_restart temu_engine_expire(struct hrtimer *timer)
{
	temu_engine_kick(container_of(timer, struct temu_engine, timer));
	return HRTIMER_NORESTART;
}

static void temu_engine_check_clock(struct temu_engine *engine, s64 now)
{
	s64 late = now - engine->armed;

	if (late < 0)
		return;
	engine->armed = EMU_NEVER;
	if (engine->late_after && late > engine->late_after && now >= engine->next_late_event) {
		engine->next_late_event = now + TEMU_LATE_EVENT_GAP;
		temu_event_late(engine, late);
	}
}

static void temu_engine_catch_up(struct temu_engine *engine)
{
	s64 now = ktime_get_ns();

	temu_engine_check_clock(engine, now);
	emu_timeline_run(&engine->stepper.timeline, now);
	if (engine->stepper.error)
		temu_engine_fail(engine, engine->stepper.error, TEMU_NO_MEMORY);
}

static void temu_engine_arm(struct temu_engine *engine)
{
	s64 next = emu_timeline_next_alarm(&engine->stepper.timeline);

	/* A timer that is too early costs one idle turn, which is cheaper than moving it. */
	if (next >= engine->armed)
		return;
	engine->armed = next;
	hrtimer_start(&engine->timer, max_t(s64, next, 0), HRTIMER_MODE_ABS);
}

/* Returns true if there is more to do at once. */
static bool temu_engine_turn(struct temu_engine *engine)
{
	/* Before the clock and the list are read, so that no kick is lost in between. */
	smp_store_mb(engine->kicked, false);
	for (int served = 0; served < TEMU_TURN_SOCKETS; served++) {
		struct temu_socket *socket = temu_engine_next_ready(engine);

		if (!socket) {
			temu_engine_catch_up(engine);
			socket = temu_engine_next_ready(engine);
		}
		if (!socket) {
			temu_engine_arm(engine);
			return false;
		}
		temu_socket_serve(socket);
	}
	temu_engine_catch_up(engine);
	return true;
}

static int temu_engine_work(void *data)
{
	struct temu_engine *engine = data;

	while (!kthread_should_stop()) {
		bool busy;

		mutex_lock(&engine->lock);
		busy = temu_engine_turn(engine);
		mutex_unlock(&engine->lock);

		set_current_state(TASK_IDLE);
		if (!busy && !READ_ONCE(engine->kicked) && !kthread_should_stop())
			schedule();
		__set_current_state(TASK_RUNNING);
		emu_platform_yield();
	}
	return 0;
}

static void temu_stepper_wake(void *owner)
{
	struct temu_socket *socket = owner;

	if (!socket->writing)
		temu_engine_wake(socket);
}

static u64 temu_link_lateness(struct temu_link *link)
{
	u64 late;

	temu_link_lock(link);
	late = link->lanes[TEMU_NIC].stats.late + link->lanes[TEMU_PEERS].stats.late;
	temu_link_unlock(link);
	return late;
}

static void temu_stepper_finished(void *owner, u64 cookie, const struct emu_run_stats *stats)
{
	struct temu_engine *engine = owner;
	struct emu_run_stats own = *stats;

	/* Where the link keeps the time, its lateness is the emulation's. */
	if (engine->link && engine->stepper.mode == EMU_MODE_PACKET) {
		u64 late = temu_link_lateness(engine->link);

		own.stall_ns += late - engine->link_late;
		engine->link_late = late;
	}
	temu_event_done(engine, cookie, &own);
}

static const struct emu_stepper_ops temu_stepper_ops = {
	.wake = temu_stepper_wake,
	.finished = temu_stepper_finished,
	.discard = temu_payload_free,
};

struct temu_engine *temu_engine_create(struct net *net, u32 portid, struct temu_link *link,
				       enum emu_mode mode, const struct emu_link_settings *settings,
				       s64 late_after)
{
	struct temu_engine *engine = kvzalloc(sizeof(*engine), GFP_KERNEL_ACCOUNT);
	int err;

	if (!engine)
		return ERR_PTR(-ENOMEM);
	err = emu_stepper_init(&engine->stepper, &temu_stepper_ops, engine, settings);
	if (err)
		goto err_free;
	engine->stepper.mode = mode;
	engine->stepper.timeline.limit = TEMU_TURN_EVENTS;
	engine->stepper.budget.limit = (size_t)READ_ONCE(max_engine_mib) << 20;
	engine->armed = EMU_NEVER;
	engine->late_after = late_after;
	mutex_init(&engine->lock);
	spin_lock_init(&engine->ready_lock);
	INIT_LIST_HEAD(&engine->ready);
	hrtimer_setup(&engine->timer, temu_engine_expire, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);

	engine->worker = kthread_create(temu_engine_work, engine, "trainemu/%u", portid);
	err = PTR_ERR_OR_ZERO(engine->worker);
	if (err)
		goto err_free;
	/* The timer may still wake it after it has stopped. */
	get_task_struct(engine->worker);
	/* The job's compute threads fill every core, and the peers must not wait for them. */
	sched_set_fifo_low(engine->worker);

	__module_get(THIS_MODULE);
	engine->net = get_net(net);
	engine->portid = portid;
	engine->link = link;
	if (link) {
		kref_get(&link->kref);
		engine->link_late = temu_link_lateness(link);
	}
	wake_up_process(engine->worker);
	return engine;

err_free:
	kvfree(engine);
	return ERR_PTR(err);
}

static bool temu_groups_insist(struct temu_group *first, int count)
{
	struct temu_socket *socket;
	bool told = true;

	for (struct temu_group *group = first; group < first + count; group++)
		if (group->group)
			list_for_each_entry(socket, &group->sockets, node)
				told &= temu_socket_insist(socket);
	return told;
}

/* A reset must reach the job before the link can go, or the job would wait for ever. */
void temu_engine_reset(struct temu_engine *engine, struct temu_group *first, int count)
{
	struct temu_socket *socket;

	if (engine->link)
		temu_link_drain_begin(engine->link);
	for (struct temu_group *group = first; group < first + count; group++)
		if (group->group)
			list_for_each_entry(socket, &group->sockets, node)
				temu_socket_hang_up(socket);
	if (!engine->link)
		return;
	temu_link_drain_end(engine->link);
	for (int tries = 0; tries < TEMU_INSIST_TRIES && !temu_groups_insist(first, count); tries++)
		usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);
}

void temu_engine_fail(struct temu_engine *engine, int err, const char *reason)
{
	lockdep_assert_held(&engine->lock);
	if (engine->failed)
		return;
	engine->failed = true;
	temu_event_fault(engine, NULL, err, reason);
	temu_engine_reset(engine, engine->groups, TRAINEMU_MAX_GROUPS);
}

void temu_engine_disown(struct temu_engine *engine)
{
	lockdep_assert_held(&engine->lock);
	engine->disowned = true;
	temu_engine_reset(engine, engine->groups, TRAINEMU_MAX_GROUPS);
}

void temu_engine_close_group(struct temu_group *group)
{
	struct temu_socket *socket, *next;

	emu_group_close(group->group);
	group->group = NULL;
	list_for_each_entry_safe(socket, next, &group->sockets, node)
		temu_socket_destroy(socket);
}

void temu_engine_drop_draft(struct temu_engine *engine)
{
	emu_free(engine->draft.schedule.inputs);
	emu_free(engine->draft.schedule.steps);
	memset(&engine->draft, 0, sizeof(engine->draft));
}

void temu_engine_destroy(struct temu_engine *engine)
{
	kthread_stop(engine->worker);
	hrtimer_cancel(&engine->timer);

	for (int id = 0; id < TRAINEMU_MAX_GROUPS; id++)
		if (engine->groups[id].group)
			temu_engine_close_group(&engine->groups[id]);
	for (int id = 0; id < TRAINEMU_MAX_SCHEDULES; id++)
		if (engine->scripts[id])
			emu_script_put(engine->scripts[id]);
	temu_engine_drop_draft(engine);

	WARN_ON_ONCE(engine->stepper.budget.used);
	if (engine->link)
		temu_link_put(engine->link);
	put_task_struct(engine->worker);
	put_net(engine->net);
	kvfree(engine);
	module_put(THIS_MODULE);
}
