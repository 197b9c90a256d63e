/* SPDX-License-Identifier: MIT */
/* One cluster: what was asked for, and the processes that carry it out. */
#ifndef CLI_RUN_LAUNCH_H
#define CLI_RUN_LAUNCH_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "daemon/control.h"
#include "libemu/config.h"
#include "shim/announce.h"

/* Small results that are not left to the rule for values. */
struct answers {
	const char *replay; /* a recording's folder */
	char *overrides;    /* as the shim takes them */
	bool records;	    /* the run makes a recording */
};

/* Who starts the real ranks. */
enum starter {
	STARTER_TRAINEMU,
	STARTER_LAUNCHER,
	STARTER_FIXED_LAUNCHER,	 /* one that cannot be shrunk */
	STARTER_SHRUNK_LAUNCHER, /* one of several workers, which is told to start one */
};

struct launch {
	struct emu_config config;
	struct daemon_orders orders;
	char **command;
	enum starter starter;
	struct answers answers;
	int64_t duration_ns; /* 0 for no limit */
	bool traces;	     /* nothing is emulated, and the tracer stands where the daemon would */
	bool packets;	     /* a NIC charges link time */
	char *folder;
	bool made_folder;

	sigset_t original_signals;	    /* that were blocked when we started */
	pid_t daemon, jobs[MAX_REAL_RANKS]; /* 0 unless it runs */
	int control;
	struct cluster_access access;
	int64_t start;
	bool interrupted;
};

struct ending {
	int status;
	const char *reason; /* as in the record */
};

#define OWN_FAILURE ((struct ending){ EXIT_TRAINEMU, "failed" })
#define TAKEN_DOWN ((struct ending){ 0, "down" })

/* Those that return int return 0, or an exit status after saying why. */

/* launch.c. From here on a signal is the job's affair, and must not cost us the report. */
void launch_prepare_process(struct launch *launch);

/* The first leaves nothing behind if it fails. The second returns the exit status. */
int launch_begin(struct launch *launch, const char *out);
int launch_end(struct launch *launch, struct ending ending);

/* Both, with the job between. The second leaves this process as it was, to make another run. */
int launch_run(struct launch *launch, const char *out);
int launch_run_apart(struct launch launch, const char *out);

/* answers.c */
int answers_check(const struct launch *launch);
int answers_prepare(const struct launch *launch);
/* Says what has come of a recording, whose job ended with @status. */
void answers_conclude(const struct launch *launch, int status);

/* overrides.c. The second warns of those that the run has not used. */
int overrides_add(struct answers *answers, const char *text);
void overrides_review(const struct launch *launch);

/* stages.c. Runs a first, a middle and the last stage, and puts their times into the configuration.
 */
int stages_measure(struct launch *launch);

/* folder.c */
int folder_create(struct launch *launch, const char *wanted);
/* For a configuration that has changed since. */
int folder_rewrite_config(const struct launch *launch);
/* Takes back what has been made for a cluster that never came up. */
void folder_discard(const struct launch *launch);
int folder_append_to_record(const struct launch *launch, const char *line);

/* record.c */
int record_start(const struct launch *launch);
int record_failure(const struct launch *launch, const char *text);
int record_exit(const struct launch *launch, struct ending ending);

/* daemon.c */
int daemon_start(struct launch *launch);
/* Lets it finish the record. Fails if it did not end cleanly. */
int daemon_finish(struct launch *launch);

/* job.c. When this returns, none of the job's processes is left. */
struct ending job_run(struct launch *launch);
/* For one that is not ours, and is left running: waits for its end, a signal or the duration. */
struct ending job_attend(struct launch *launch, int pidfd);

#endif
