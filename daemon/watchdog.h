/* SPDX-License-Identifier: MIT */
/* Says what a job that makes no progress waits for. It never ends one: the wait may be right. */
#ifndef DAEMON_WATCHDOG_H
#define DAEMON_WATCHDOG_H

#include "daemon/daemon.h"

/* It speaks after @patience, and whenever the wait has doubled. NULL with errno on failure. */
struct watchdog *watchdog_create(struct daemon *daemon, int64_t patience);
void watchdog_destroy(struct watchdog *watchdog);

#endif
