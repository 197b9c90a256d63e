/* SPDX-License-Identifier: MIT */
/*
 * An engine carries out schedules on sockets. It knows nothing of Gloo. Groups and schedules are
 * named by small numbers that the caller chooses, and each call is one request with plain data.
 */
#ifndef DAEMON_ENGINE_ENGINE_H
#define DAEMON_ENGINE_ENGINE_H

#include "daemon/loop.h"
#include "libemu/core/stepper.h"

#define ENGINE_MAX_GROUPS 4096
#define ENGINE_MAX_SCHEDULES 1024

struct engine;

/* The handlers must not call the engine. */
struct engine_events {
	void *owner;
	void (*finished)(void *owner, uint64_t cookie, const struct emu_run_stats *stats);
	/* Schedules can no longer be kept. */
	void (*failed)(void *owner, int err);
};

/* Those that return int return 0 or a negative errno. libemu/core/stepper.h has their meaning. */
struct engine_ops {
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

	void (*destroy)(struct engine *engine);
};

struct engine {
	const struct engine_ops *ops;
	struct engine_events events; /* the caller sets these before it opens a group */
};

int user_engine_create(struct loop *loop, const struct emu_link_settings *link,
		       struct engine **engine);

#endif
