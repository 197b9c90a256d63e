/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * TCP's window on a link without loss. It doubles each round trip until the link is full, and
 * Linux halves it for each retransmission time-out that a connection has been idle.
 */
#ifndef LIBEMU_CORE_WINDOW_H
#define LIBEMU_CORE_WINDOW_H

#include "libemu/core/platform.h"

/* Windows are in segments. */
struct emu_window_model {
	int64_t round_trip; /* 0 if the window never holds a flow back */
	int64_t first;	    /* @most, if flows are taken to be warm */
	int64_t full;	    /* enough to fill the link */
	int64_t most;	    /* at most @full */
};

/* Starts zeroed. */
struct emu_window {
	int64_t segments;
	int64_t round, used; /* when the present round trip began, and what has been sent in it */
	int64_t active;
};

/* Counts @segments that are ready at @time, and returns when the last of them may be sent. */
int64_t emu_window_admit(struct emu_window *window, const struct emu_window_model *model,
			 int64_t segments, int64_t time);

#endif
