/* SPDX-License-Identifier: MIT */
/* The daemon's one event loop. */
#ifndef DAEMON_LOOP_H
#define DAEMON_LOOP_H

#include <sys/epoll.h>

#include "libemu/core/platform.h"

#define LOOP_BATCH 64
#define NS_PER_S ((int64_t)1000000000)

/* Level-triggered, unless @events says otherwise. */
struct watch {
	int fd;
	uint32_t events;
	void (*ready)(struct watch *watch, uint32_t events);
};

struct loop {
	int epoll;
	bool done;
	/* Runs before and after each batch of events, for news that comes without one. */
	void (*collect)(void *owner);
	void *collect_owner;
	/* Runs after that. Returns true to be run again without sleeping. */
	bool (*settle)(void *owner);
	void *settle_owner;
	struct epoll_event batch[LOOP_BATCH];
	int batch_length;
};

int64_t now_ns(void);

/* These return 0 or a negative errno. */
int loop_init(struct loop *loop);
int loop_add(struct loop *loop, struct watch *watch);
int loop_change(struct loop *loop, struct watch *watch, uint32_t events);
int loop_run(struct loop *loop);

/* Closes the descriptor, if it is open. The watch may then be freed, even from a handler. */
void loop_close(struct loop *loop, struct watch *watch);
/* Likewise, but returns the descriptor open. */
int loop_release(struct loop *loop, struct watch *watch);

#endif
