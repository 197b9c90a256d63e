/* SPDX-License-Identifier: MIT */
/*
 * A sweep's folder has its plan, and for each run a folder, a log, and perhaps a mark that it is
 * under way or why it failed. results.csv is made from those alone, so anything may make the runs.
 */
#ifndef CLI_SWEEP_SWEEP_H
#define CLI_SWEEP_SWEEP_H

#include <json-c/json.h>

#include "cli/cluster.h"

#define PLAN_FILE "sweep.json"
#define RUNNING_MARK ".running"
#define FAILED_MARK ".failed"
#define MAX_VARIED 16
#define MAX_RUNS 100000
/* Presets lie over each other in their order, so a varied one keeps its place among the options. */
#define VARIED_FABRIC "--fabric={fabric}"

struct digest;

struct varied {
	char *key;
	char **values;
	size_t count;
};

struct sweep {
	const char *folder;
	struct varied varied[MAX_VARIED];
	size_t nr_varied;
	int64_t repeats;
	int64_t samples; /* in a step, or 0 */
	bool weak;	 /* on each data-parallel rank, and not in all */

	/* What a merge does without. */
	struct json_object *options; /* for "trainemu run", as --name=value */
	const struct cluster_flags *cluster;
	char **command;
};

enum outcome_kind {
	OUTCOME_PENDING,
	OUTCOME_OK,
	OUTCOME_FAILED,
};

struct outcome {
	enum outcome_kind kind;
	bool trusted;
	double step_ns, modelled_ns, exposed_ns; /* 0 without steps */
	int64_t world, replicas;
	char *note;
};

/* Those that return int return 0, or an exit status after saying why. */

/* varied.c */
int sweep_vary(struct sweep *sweep, const char *text);
/* The SECTION.KEY that a varied key is short for, or else itself. */
const char *sweep_full_key(const char *key);
void sweep_forget_varied(struct sweep *sweep);
void sweep_free(struct sweep *sweep);
size_t sweep_runs(const struct sweep *sweep);
const char *sweep_value(const struct sweep *sweep, size_t run, size_t varied);
/* Of the run's folder, or with a @suffix of a file beside it. Free it. */
char *sweep_path(const struct sweep *sweep, size_t run, const char *suffix);

/* plan.c */
/* Makes the folder, or finds the same sweep there. */
int sweep_begin(struct sweep *sweep);
int sweep_read(struct sweep *sweep);

/* point.c */
/* Refuses a wrong key or value, and a sweep of which no point could be run. */
int points_check(const struct sweep *sweep);
/* The words of the run's command as a JSON array; or NULL, with the reason in *@errors. */
struct json_object *point_command(const struct sweep *sweep, size_t run, char **errors);

/* runner.c */
int sweep_run_all(const struct sweep *sweep, struct outcome *outcomes, bool retry);
int sweep_print_all(const struct sweep *sweep, struct outcome *outcomes, bool retry);

/* outcome.c. @outcome is zeroed, or from an earlier call. Its note is to be freed. */
void outcome_read(const struct sweep *sweep, size_t run, struct outcome *outcome);
/* Also fills in @digest, as far as there is a record. It is to be freed. */
void outcome_load(const struct sweep *sweep, size_t run, struct outcome *outcome,
		  struct digest *digest, bool with_page);

/* results.c */
int results_save(const struct sweep *sweep, const struct outcome *outcomes);
void results_print(const struct sweep *sweep, const struct outcome *outcomes);

#endif
