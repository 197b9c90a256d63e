/* SPDX-License-Identifier: MIT */
/* The parts of trainemud, and how any of them ends a run. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "daemon/control.h"
#include "daemon/loop.h"
#include "libemu/config.h"
#include "libemu/core/link.h"

#define MESSAGE_MAX 1024

struct operation_totals {
	int64_t finished, sent, received;
};

struct daemon {
	struct daemon_orders orders;
	struct emu_config config;   /* as "trainemu link set" has left it */
	struct emu_link_model link; /* of that, for plans */
	uint32_t rank;		    /* the first real one */
	struct cluster_access access;
	struct loop loop;
	struct watch control;
	bool stopping; /* the run is over, and what the job still does is not recorded */
	char last_fault[MESSAGE_MAX];
	struct operation_totals totals;

	struct lookout *lookout;
	struct steering *steering;
	struct recorder *recorder;
	struct step_limit *step_limit;
	struct engine *engine;
	struct routes *routes;
	struct plans *plans;
	struct groups *groups;
	struct seat *seats;
	uint32_t nr_seats;
	struct store *store;
	struct processes *processes;
	struct tuner *tuner;
	struct conditions *conditions;
	struct watchdog *watchdog;
};

/* One line on standard error. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Likewise, and marks the moment in the record. */
__attribute__((format(printf, 2, 3))) void say_fault(struct daemon *daemon, const char *format,
						     ...);
/* Only marks it, for what the job will tell its user itself. */
__attribute__((format(printf, 2, 3))) void mark_fault(struct daemon *daemon, const char *format,
						      ...);

void daemon_send(struct daemon *daemon, const struct control_message *message);

/* Asks for the job and the cluster to be ended. Only the first request counts. */
void daemon_stop(struct daemon *daemon, enum control_type type);

/* Likewise, after saying why and putting that in the record. */
__attribute__((format(printf, 2, 3))) void daemon_abort(struct daemon *daemon, const char *format,
							...);
/* Likewise, but a lasting cluster ends only the job. */
__attribute__((format(printf, 2, 3))) void daemon_refuse(struct daemon *daemon, const char *format,
							 ...);
__attribute__((format(printf, 2, 3))) void daemon_fail(struct daemon *daemon, const char *format,
						       ...);

/* Later operations are planned for the link as it is now. Returns 0 or a negative errno. */
int daemon_model_link(struct daemon *daemon);

/* Like strerror(-@err), with the cure where there is one. */
const char *explain_error(int err);
/* Likewise, for an error that may be the engine's. */
const char *daemon_explain(const struct daemon *daemon, int err);

bool daemon_admits(const struct daemon *daemon, int64_t user);
/* Returns a connection, and its process in @pid; or -EAGAIN, also after turning a stranger away. */
int daemon_accept(const struct daemon *daemon, int listener, int *pid);

#endif
