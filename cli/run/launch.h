/* SPDX-License-Identifier: MIT */
/* One cluster: what was asked for, and the processes that carry it out. */
#ifndef CLI_RUN_LAUNCH_H
#define CLI_RUN_LAUNCH_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "daemon/control.h"
#include "libemu/config.h"

struct launch {
	struct emu_config config;
	struct daemon_orders orders;
	char **command;
	int64_t duration_ns; /* 0 for no limit */
	bool packets;	     /* a NIC charges link time */
	char *folder;
	bool made_folder;

	sigset_t original_signals; /* that were blocked when we started */
	pid_t daemon, job;	   /* 0 unless it runs */
	int control;
	struct cluster_access access;
	int64_t start;
};

struct ending {
	int status;
	const char *reason; /* as in the record */
};

#define OWN_FAILURE ((struct ending){ EXIT_TRAINEMU, "failed" })
#define TAKEN_DOWN ((struct ending){ 0, "down" })

int64_t now_ns(void);

/* Those that return int return 0, or an exit status after saying why. */

/* launch.c. The first leaves nothing behind if it fails. The second returns the exit status. */
int launch_begin(struct launch *launch, const char *out);
int launch_end(struct launch *launch, struct ending ending);

/* folder.c */
int folder_create(struct launch *launch, const char *wanted);
/* Takes back what has been made for a cluster that never came up. */
void folder_discard(const struct launch *launch);
int record_start(const struct launch *launch);
int record_exit(const struct launch *launch, struct ending ending);

/* daemon.c */
int daemon_start(struct launch *launch);
/* Lets it finish the record. Fails if it did not end cleanly. */
int daemon_finish(struct launch *launch);

/* job.c. When this returns, none of the job's processes is left. */
struct ending job_run(struct launch *launch);

#endif
