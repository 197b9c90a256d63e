/* SPDX-License-Identifier: MIT */
/*
 * An engine carries out schedules on sockets. It knows nothing of Gloo. Groups and schedules are
 * named by small numbers that the caller chooses, and each call is one request with plain data.
 */
#ifndef DAEMON_ENGINE_ENGINE_H
#define DAEMON_ENGINE_ENGINE_H

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "daemon/link_change.h"
#include "daemon/loop.h"
#include "libemu/config.h"
#include "libemu/core/stepper.h"
#include "libemu/units.h"

#define ENGINE_MAX_GROUPS 4096
#define ENGINE_MAX_SCHEDULES 1024

struct engine;

/* They may come during any call to the engine, which the handlers must not call. */
struct engine_events {
	void *owner;
	void (*finished)(void *owner, uint64_t cookie, const struct emu_run_stats *stats);
	/* The job's schedules cannot be kept; if @for_good, nor any other's. @reason may be NULL.
	 */
	void (*failed)(void *owner, int err, const char *reason, bool for_good);
};

/* Where the real rank meets its peers. Addresses are in host order. */
struct engine_site {
	char interface[16];
	uint32_t real_address;
	uint32_t first_peer, peer_stride; /* every peer's address is greater than the real rank's */
};

/* Of both directions. */
struct engine_counters {
	int64_t segments, lost, overflows, worst_late_ns;
};

/* Those that return int return 0 or a negative errno. libemu/core/stepper.h has their meaning. */
struct engine_ops {
	/* Returns a non-blocking TCP socket that can be bound to a peer's address. */
	int (*socket)(struct engine *engine);

	int (*open)(struct engine *engine, uint32_t group, uint32_t nr_peers,
		    const struct emu_frame_format *format);
	/* Takes over a connected TCP socket, also on failure. */
	int (*attach)(struct engine *engine, uint32_t group, uint32_t peer, int fd);
	void (*close)(struct engine *engine, uint32_t group);

	int (*load)(struct engine *engine, uint32_t id, const struct emu_schedule *schedule);
	void (*unload)(struct engine *engine, uint32_t id);

	int (*start)(struct engine *engine, uint32_t group, uint32_t schedule,
		     const struct emu_start *start);
	int (*query)(struct engine *engine, uint32_t group, uint64_t cookie,
		     struct emu_run_state *state);

	int (*tune)(struct engine *engine, const struct emu_link_settings *link);
	/* Only with a NIC: has it take, at time @at, the values that @change has in @changed. */
	int (*shape)(struct engine *engine, const struct link_change *change,
		     const struct emu_config *changed, int64_t at);
	void (*count)(struct engine *engine, struct engine_counters *counters); /* likewise */

	void (*destroy)(struct engine *engine);
};

struct engine {
	const struct engine_ops *ops;
	struct engine_events events; /* the caller sets these before it opens a group */
	bool spins; /* and this: the user engine then never sleeps while one is open */
	enum emu_mode mode;
	struct engine_site site;
	bool alert;	    /* any byte from the real rank wakes the daemon's loop */
	const char *reason; /* for the latest failure, if there is more to say than its errno */
};

static inline uint32_t engine_peer_address(const struct engine *engine, uint32_t global_rank)
{
	return engine->site.first_peer + global_rank * engine->site.peer_stride;
}

/* Where the model holds all time, TCP must not pace. Anyone may choose Reno. */
static inline void engine_stop_pacing(int fd)
{
	setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
}

int user_engine_create(struct loop *loop, const struct emu_link_settings *link,
		       struct engine **engine);
/* Makes a virtual NIC too. On failure the cause is in @why, and -EINVAL blames @prefix. */
int kernel_engine_create(struct loop *loop, const struct emu_config *config, const char *prefix,
			 struct engine **engine, char why[EMU_WHY_MAX]);

#endif
