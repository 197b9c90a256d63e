/* SPDX-License-Identifier: MIT */
/* Ends a job that is sure to run out of descriptors, while it can still be told how many it needs.
 */
#ifndef DAEMON_DESCRIPTORS_H
#define DAEMON_DESCRIPTORS_H

#include "daemon/group.h"

/* Connections that the real rank is about to make. */
struct demand {
	const char *purpose; /* as in "all_to_all" */
	uint32_t sockets;
	uint32_t scaffolding; /* at most so many more are open while it makes them */
	bool eager;	      /* Gloo would make fewer if it were lazy */
};

/* False, with the job ended, if its process or the daemon cannot have that many. */
bool descriptors_reserve(struct group *group, const struct demand *demand);

/* One of the group's connections has been made, or is under way. */
static inline void descriptors_take(struct group *group)
{
	group->reserved -= group->reserved > 0;
}

#endif
