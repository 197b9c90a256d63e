/* SPDX-License-Identifier: MIT */
/* One run: what was asked for, and the processes that carry it out. */
#ifndef CLI_RUN_LAUNCH_H
#define CLI_RUN_LAUNCH_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "daemon/control.h"
#include "libemu/config.h"

struct launch {
	struct emu_config config;
	char **command;
	int64_t rank;
	int64_t steps, duration_ns; /* 0 for no limit */
	int64_t patience_ns;	    /* the watchdog's */
	char *folder;

	sigset_t original_signals; /* that were blocked when we started */
	pid_t daemon, job;	   /* 0 unless it runs */
	int control;
	struct control_message ready;
	int64_t start;
};

struct ending {
	int status;
	const char *reason; /* as in the record */
};

#define OWN_FAILURE ((struct ending){ EXIT_TRAINEMU, "failed" })

int64_t now_ns(void);

/* Those that return int return 0, or an exit status after saying why. */

/* folder.c */
int folder_create(struct launch *launch, const char *wanted);
int record_start(const struct launch *launch);
int record_exit(const struct launch *launch, struct ending ending);

/* daemon.c */
int daemon_start(struct launch *launch);
/* Lets it finish the record. Fails if it did not end cleanly. */
int daemon_finish(struct launch *launch);

/* environment.c. Changes this process's own, for the job to inherit. */
int environment_prepare(const struct launch *launch);

/* job.c. When this returns, none of the job's processes is left. */
struct ending job_run(struct launch *launch);

#endif
