// SPDX-License-Identifier: MIT
/*
 * The user engine's rate and lateness on this host, each beside a bare loop that does the same on
 * the same kind of socket. Nothing is thinned. It prints a name and the two figures on each line.
 */
#include <sys/timerfd.h>

#include "selftests/bench/meter.h"

#define FRAMES 2048
#define TICKS 1001
#define TICK_NS (500 * US)
#define NO_LIMIT (100000 * GBIT)

/* A connection, with the engine or a bare loop at its far end. */
struct trial {
	struct rig rig;
	int fd, far;
	int64_t origin;
};

static void open_trial(struct trial *trial)
{
	rig_init(&trial->rig);
	trial->rig.config.rate_bits_per_s = NO_LIMIT;
	trial->rig.config.latency_ns = 0;
	rig_open(&trial->rig, false);
	trial->fd = rig_connect(&trial->rig, 0, &trial->far);
	engine_stop_pacing(trial->fd);
}

static void start_engine(struct trial *trial, struct emu_schedule schedule)
{
	struct engine *engine = trial->rig.engine;

	schedule.nr_peers = RIG_PEERS;
	MUST(!engine->ops->attach(engine, 0, 0, trial->far));
	MUST(!engine->ops->load(engine, 0, &schedule));
	trial->origin = now_ns();
	MUST(!engine->ops->start(
		engine, 0, 0, &(struct emu_start){ 1, RIG_KEY, trial->origin, trial->origin, 0 }));
	trial->far = -1;
	rig_play(&trial->rig);
}

static void start_bare(struct trial *trial, void *(*loop)(void *trial))
{
	engine_stop_pacing(trial->far);
	MUST(!setsockopt(trial->far, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	trial->origin = now_ns();
	MUST(!pthread_create(&trial->rig.thread, NULL, loop, trial));
}

/* Returns when the far end had finished. */
static int64_t close_trial(struct trial *trial)
{
	int64_t end;

	rig_wait(&trial->rig);
	end = now_ns();
	MUST(trial->far >= 0 ? !close(trial->far) : trial->rig.stats.complete);
	rig_close(&trial->rig);
	close(trial->fd);
	return end;
}

static void *bare_sink(void *argument)
{
	const struct trial *trial = argument;

	for (int64_t left = FRAMES * (RIG_HEADER + MIB), taken; left; left -= taken) {
		taken = recv(trial->far, NULL, MIB, MSG_TRUNC);
		MUST(taken > 0);
	}
	return NULL;
}

static void *bare_source(void *argument)
{
	const struct trial *trial = argument;

	for (int i = 0; i < FRAMES; i++)
		MUST(!rig_send(trial->far, RIG_DATA, NULL, MIB));
	return NULL;
}

static double gbit_until(const struct trial *trial, int64_t end)
{
	return 8.0 * FRAMES * MIB / (end - trial->origin);
}

static double sink_gbit(bool bare)
{
	struct emu_input input = { .count = FRAMES, .type = RIG_DATA };
	struct trial trial;

	open_trial(&trial);
	if (bare)
		start_bare(&trial, bare_sink);
	else
		start_engine(&trial, (struct emu_schedule){ .nr_inputs = 1, .inputs = &input });
	for (int i = 0; i < FRAMES; i++)
		MUST(!rig_send(trial.fd, RIG_DATA, NULL, MIB));
	return gbit_until(&trial, close_trial(&trial));
}

static double source_gbit(bool bare)
{
	struct emu_step step = { .count = FRAMES, .type = RIG_DATA, .length = MIB };
	static char payload[MIB];
	struct emu_header header;
	struct trial trial;

	open_trial(&trial);
	if (bare)
		start_bare(&trial, bare_source);
	else
		start_engine(&trial, (struct emu_schedule){ .nr_steps = 1, .steps = &step });
	for (int i = 0; i < FRAMES; i++)
		MUST(!rig_receive(trial.fd, &header, payload));
	return gbit_until(&trial, close_trial(&trial));
}

static int64_t tick_at(const struct trial *trial, int tick)
{
	return trial->origin + (tick + 1) * TICK_NS;
}

static void *bare_sleeper(void *argument)
{
	const struct trial *trial = argument;
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);

	for (int i = 0; i < TICKS; i++) {
		int64_t time = tick_at(trial, i);
		struct itimerspec when = { .it_value = { time / NS_PER_S, time % NS_PER_S } };

		MUST(!timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL));
		MUST(read(timer, &(uint64_t){ 0 }, sizeof(uint64_t)) > 0);
		MUST(!rig_send(trial->far, RIG_SIGNAL, NULL, 0));
	}
	close(timer);
	return NULL;
}

static void *bare_spinner(void *argument)
{
	const struct trial *trial = argument;

	for (int i = 0; i < TICKS; i++) {
		while (now_ns() < tick_at(trial, i))
			continue;
		MUST(!rig_send(trial->far, RIG_SIGNAL, NULL, 0));
	}
	return NULL;
}

/* Stamps are on the wall clock. The least of many readings was not interrupted. */
static int64_t stamps_epoch(void)
{
	int64_t epoch = INT64_MAX;

	for (int i = 0; i < 100; i++) {
		int64_t now = now_ns();
		struct timespec wall;

		clock_gettime(CLOCK_REALTIME, &wall);
		epoch = emu_min(epoch, wall.tv_sec * NS_PER_S + wall.tv_nsec - now);
	}
	return epoch;
}

/* From when a frame is due until the kernel stamps it on its way to the real rank's socket. */
static double lateness_us(bool bare, bool spins)
{
	static struct emu_step steps[TICKS];
	static int64_t late[TICKS];
	char header[RIG_HEADER];
	int64_t epoch = stamps_epoch();
	struct trial trial;

	for (int i = 0; i < TICKS; i++)
		steps[i] = (struct emu_step){ .count = 1,
					      .type = RIG_SIGNAL,
					      .at_ns = (i + 1) * TICK_NS };
	open_trial(&trial);
	meter_stamp(trial.fd);
	trial.rig.engine->spins = spins;
	if (bare)
		start_bare(&trial, spins ? bare_spinner : bare_sleeper);
	else
		start_engine(&trial, (struct emu_schedule){ .nr_steps = TICKS, .steps = steps });
	for (int i = 0; i < TICKS; i++)
		late[i] = meter_receive(trial.fd, header, sizeof(header)) - epoch -
			  tick_at(&trial, i);
	close_trial(&trial);
	return meter_median(late, TICKS) / 1e3;
}

int main(void)
{
	printf("sink %g %g\n", sink_gbit(false), sink_gbit(true));
	printf("source %g %g\n", source_gbit(false), source_gbit(true));
	printf("sleeping %g %g\n", lateness_us(false, false), lateness_us(true, false));
	printf("spinning %g %g\n", lateness_us(false, true), lateness_us(true, true));
	return 0;
}
