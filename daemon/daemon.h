/* SPDX-License-Identifier: MIT */
/* The parts of trainemud, and how any of them ends a run. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "daemon/control.h"
#include "daemon/loop.h"
#include "libemu/config.h"

struct daemon {
	struct emu_config config;
	uint32_t rank; /* the real one */
	struct loop loop;
	struct watch control;
	bool stopping; /* the run is over, and what the job still does is not recorded */

	struct recorder *recorder;
	struct step_limit *step_limit;
	struct engine *engine;
	struct groups *groups;
	struct operations *operations;
	struct store *store;
	struct processes *processes;
	struct watchdog *watchdog;
};

/* One line on standard error. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

void daemon_send(struct daemon *daemon, const struct control_message *message);

/* Asks for the job to be ended. Only the first request counts. */
void daemon_stop(struct daemon *daemon, enum control_type type);

/* Likewise, after saying why and putting that in the record. */
__attribute__((format(printf, 2, 3))) void daemon_refuse(struct daemon *daemon, const char *format,
							 ...);
__attribute__((format(printf, 2, 3))) void daemon_fail(struct daemon *daemon, const char *format,
						       ...);

/* Like strerror(-@err), with the cure where there is one. */
const char *explain_error(int err);

#endif
