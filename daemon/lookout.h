/* SPDX-License-Identifier: MIT */
/* Records how the job fares beside whatever else runs on this host. */
#ifndef DAEMON_LOOKOUT_H
#define DAEMON_LOOKOUT_H

#include "daemon/daemon.h"

/* Forks, so it is best made while the daemon is small. NULL on failure, with errno. */
struct lookout *lookout_create(struct daemon *daemon);
void lookout_destroy(struct lookout *lookout);

/* From now until it ends, that process and its descendants are the job's. */
void lookout_follow(struct lookout *lookout, int pid);

#endif
