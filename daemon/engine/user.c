// SPDX-License-Identifier: MIT
#include "daemon/engine/user.h"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "shim/announce.h"

#define MAX_LEAD_NS 100000
#define LEAD_STEP_NS 500
#define SLICE_NS 100000

static struct user_engine *user_of(struct engine *engine)
{
	return emu_container_of(engine, struct user_engine, engine);
}

static struct user_group *find_group(struct engine *engine, uint32_t id)
{
	struct user_engine *user = user_of(engine);

	return id < ENGINE_MAX_GROUPS && user->groups[id].group ? &user->groups[id] : NULL;
}

static int user_socket(struct engine *engine)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	(void)engine;
	return fd < 0 ? -errno : fd;
}

static int user_open(struct engine *engine, uint32_t id, uint32_t nr_peers,
		     const struct emu_frame_format *format)
{
	struct user_engine *user = user_of(engine);
	int err;

	if (id >= ENGINE_MAX_GROUPS || user->groups[id].group)
		return -EINVAL;
	emu_list_init(&user->groups[id].sockets);
	user->groups[id].keeps = format->kept_types;
	err = emu_group_open(&user->stepper, nr_peers, format, &user->groups[id].group);
	user->nr_groups += !err;
	return err;
}

static int user_attach(struct engine *engine, uint32_t id, uint32_t peer, int fd)
{
	struct user_group *group = find_group(engine, id);

	if (!group) {
		close(fd);
		return -ENOENT;
	}
	return user_socket_attach(user_of(engine), group, peer, fd);
}

static void user_close(struct engine *engine, uint32_t id)
{
	struct user_group *group = find_group(engine, id);

	if (!group)
		return;
	emu_group_close(group->group);
	group->group = NULL;
	user_of(engine)->nr_groups--;
	emu_list_for_each(struct user_socket, socket, &group->sockets, node)
		user_socket_destroy(socket);
}

static int user_load(struct engine *engine, uint32_t id, const struct emu_schedule *schedule)
{
	struct user_engine *user = user_of(engine);

	if (id >= ENGINE_MAX_SCHEDULES || user->scripts[id])
		return -EINVAL;
	return emu_script_load(&user->stepper, schedule, &user->scripts[id]);
}

static void user_unload(struct engine *engine, uint32_t id)
{
	struct user_engine *user = user_of(engine);

	if (id >= ENGINE_MAX_SCHEDULES || !user->scripts[id])
		return;
	emu_script_put(user->scripts[id]);
	user->scripts[id] = NULL;
}

static int user_start(struct engine *engine, uint32_t id, uint32_t schedule,
		      const struct emu_start *start)
{
	struct user_group *group = find_group(engine, id);
	struct user_engine *user = user_of(engine);

	if (!group || schedule >= ENGINE_MAX_SCHEDULES || !user->scripts[schedule])
		return -ENOENT;
	return emu_group_start(group->group, user->scripts[schedule], start);
}

static int user_query(struct engine *engine, uint32_t id, uint64_t cookie,
		      struct emu_run_state *state)
{
	struct user_group *group = find_group(engine, id);

	return group ? emu_group_query(group->group, cookie, state) : -ENOENT;
}

static int user_tune(struct engine *engine, const struct emu_link_settings *link)
{
	return emu_stepper_tune(&user_of(engine)->stepper, link, now_ns());
}

static void user_destroy(struct engine *engine)
{
	struct user_engine *user = user_of(engine);

	for (uint32_t id = 0; id < ENGINE_MAX_GROUPS; id++)
		user_close(engine, id);
	for (uint32_t id = 0; id < ENGINE_MAX_SCHEDULES; id++)
		user_unload(engine, id);
	user->loop->settle = NULL;
	loop_close(user->loop, &user->timer);
	free(user);
}

static void run_finished(void *owner, uint64_t cookie, const struct emu_run_stats *stats)
{
	const struct engine_events *events = &((struct user_engine *)owner)->engine.events;

	events->finished(events->owner, cookie, stats);
}

/* One step up for three down settles on the lower quartile, so little time is spent spinning. */
static void timer_fired(struct watch *timer, uint32_t events)
{
	struct user_engine *user = emu_container_of(timer, struct user_engine, timer);
	bool slower = now_ns() - user->armed > user->lead_ns;

	(void)events;
	user->lead_ns += slower ? LEAD_STEP_NS : -3 * LEAD_STEP_NS;
	user->lead_ns = emu_max(emu_min(user->lead_ns, MAX_LEAD_NS), 0);
	user->armed = EMU_NEVER;
}

static void arm(struct user_engine *user, int64_t time)
{
	struct itimerspec when = {};

	if (time == user->armed)
		return;
	if (time != EMU_NEVER)
		when.it_value = (struct timespec){ time / NS_PER_S, time % NS_PER_S };
	timerfd_settime(user->timer.fd, TFD_TIMER_ABSTIME, &when, NULL);
	user->armed = time;
}

static bool settle(void *owner)
{
	struct user_engine *user = owner;
	struct emu_timeline *timeline = &user->stepper.timeline;
	struct user_socket *socket;
	int64_t next;

	emu_timeline_run(timeline, now_ns());
	while ((socket = emu_list_first(&user->woken, struct user_socket, woken)))
		user_socket_serve(socket);
	if (user->stepper.error) {
		user->engine.events.failed(user->engine.events.owner, user->stepper.error, NULL,
					   false);
		user->stepper.error = 0;
	}

	next = emu_timeline_next_alarm(timeline);
	if (next - user->lead_ns <= now_ns())
		return true;
	if (user->engine.spins && user->nr_groups) {
		/* Linux may have woken one of the job's threads on this processor. */
		sched_yield();
		return true;
	}
	arm(user, next == EMU_NEVER ? next : next - user->lead_ns);
	return false;
}

/*
 * The job's compute threads fill every core. Since Linux 6.12, a thread that asks for short slices
 * preempts them when it wakes. That needs no privilege, and older kernels ignore it.
 */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes;

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0))
		return;
	attributes.runtime = SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

int user_engine_create(struct loop *loop, const struct emu_link_settings *link,
		       struct engine **engine)
{
	static const struct emu_stepper_ops stepper_ops = { user_socket_wake, run_finished,
							    user_socket_discard };
	static const struct engine_ops ops = {
		.socket = user_socket,
		.open = user_open,
		.attach = user_attach,
		.close = user_close,
		.load = user_load,
		.unload = user_unload,
		.start = user_start,
		.query = user_query,
		.tune = user_tune,
		.destroy = user_destroy,
	};
	struct user_engine *user = calloc(1, sizeof(*user));
	int err;

	if (!user)
		return -ENOMEM;
	user->engine.ops = &ops;
	user->engine.site = (struct engine_site){ "lo", INADDR_LOOPBACK, THIN_NETWORK, 1 };
	user->engine.alert = true;
	user->loop = loop;
	user->armed = EMU_NEVER;
	emu_list_init(&user->woken);
	/* Edge-triggered, so that an expiry need not be read. */
	user->timer = (struct watch){ timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
				      EPOLLIN | EPOLLET, timer_fired };

	if (user->timer.fd < 0)
		err = -errno;
	else
		err = emu_stepper_init(&user->stepper, &stepper_ops, user, link);
	if (!err)
		err = loop_add(loop, &user->timer);
	if (err) {
		user_destroy(&user->engine);
		return err;
	}
	ask_for_short_slices();
	loop->settle = settle;
	loop->settle_owner = user;
	*engine = &user->engine;
	return 0;
}
