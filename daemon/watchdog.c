// SPDX-License-Identifier: MIT
#include "daemon/watchdog.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include "daemon/gloo/group.h"
#include "daemon/gloo/operation.h"
#include "daemon/nccl/nccl.h"
#include "daemon/process.h"
#include "daemon/recorder.h"
#include "daemon/store/store.h"
#include "daemon/conditions.h"

#define TICK_NS (NS_PER_S / 2)
/* A job that says nothing is most likely loading, compiling or computing. */
#define SILENCE_FACTOR 6
#define START_FACTOR 2
/* For a job that was stopped to end the waits that have grown old meanwhile. */
#define RECOVERY_NS (3 * NS_PER_S)

struct watchdog {
	struct daemon *daemon;
	struct watch timer;
	int64_t patience;
	int64_t started;
	int64_t tolerated; /* the longest silence that has been reported */
	int64_t seen_stopped;
	bool stopped;
};

static void check_silence(struct watchdog *watchdog, int64_t now, const char *key)
{
	int64_t heard = processes_last_heard(watchdog->daemon->processes);
	int64_t age = now - (heard ? heard : watchdog->started);

	if (age / (heard ? SILENCE_FACTOR : START_FACTOR) < watchdog->patience ||
	    age / 2 < watchdog->tolerated)
		return;
	watchdog->tolerated = age;
	if (key)
		say_fault(watchdog->daemon,
			  "after %.0f s without an operation, the job keeps asking its store "
			  "about \"%s\". If it counts on other ranks there, they will not come",
			  age / 1e9, key);
	else if (heard)
		say_fault(watchdog->daemon,
			  "the job has issued no operation for %.0f s; it does not wait for a peer",
			  age / 1e9);
	else
		say_fault(watchdog->daemon,
			  "after %.0f s, the job has not made a process group yet. If it has "
			  "cleared its environment, it waits for peers that will not come",
			  age / 1e9);
}

/* Returns whether the job is stopped, or has just been. */
static bool check_stop(struct watchdog *watchdog, int64_t now)
{
	struct daemon *daemon = watchdog->daemon;
	/* Looking takes time from the peers of a job that is busy. */
	bool quiet = now - processes_last_heard(daemon->processes) > TICK_NS;
	int pid = quiet ? processes_find_stopped(daemon->processes) : 0;

	if (pid && !watchdog->stopped) {
		say_fault(daemon, "the job's process %d is stopped; the run goes on when it does",
			  pid);
		record_note(daemon->recorder,
			    "the job was stopped for a while, and its times include that", true);
	}
	watchdog->stopped = pid;
	if (pid)
		watchdog->seen_stopped = now;
	return watchdog->seen_stopped && now - watchdog->seen_stopped < RECOVERY_NS;
}

static void tick(struct watch *timer, uint32_t events)
{
	struct watchdog *watchdog = emu_container_of(timer, struct watchdog, timer);
	struct daemon *daemon = watchdog->daemon;
	const char *key = store_recent_key(daemon->store);
	int64_t now = now_ns();
	uint64_t ticks;
	bool waits;

	(void)events;
	recorder_flush(daemon->recorder);
	/* After missed ticks we were the ones held up, and have not heard the job out yet. */
	if (read(timer->fd, &ticks, sizeof(ticks)) < 0 || ticks > 1 || daemon->stopping)
		return;
	conditions_check(daemon->conditions);
	if (check_stop(watchdog, now))
		return;
	gloo_check_groups(daemon, now);
	waits = store_check(daemon->store, now, watchdog->patience);
	for_each_seat(seat, daemon) {
		waits |= operations_check(seat->operations, now, watchdog->patience);
		waits |= nccl_check(seat->nccl, now, watchdog->patience);
	}
	if (!waits && !daemon->orders.lasting)
		check_silence(watchdog, now, key);
}

struct watchdog *watchdog_create(struct daemon *daemon, int64_t patience)
{
	const struct itimerspec period = { { 0, TICK_NS }, { 0, TICK_NS } };
	struct watchdog *watchdog = malloc(sizeof(*watchdog));

	if (!watchdog)
		return NULL;
	*watchdog = (struct watchdog){
		.daemon = daemon,
		.timer = { timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), EPOLLIN,
			   tick },
		.patience = patience,
		.started = now_ns(),
	};
	if (watchdog->timer.fd < 0 || timerfd_settime(watchdog->timer.fd, 0, &period, NULL) ||
	    loop_add(&daemon->loop, &watchdog->timer)) {
		watchdog_destroy(watchdog);
		return NULL;
	}
	return watchdog;
}

void watchdog_destroy(struct watchdog *watchdog)
{
	if (watchdog)
		loop_close(&watchdog->daemon->loop, &watchdog->timer);
	free(watchdog);
}
