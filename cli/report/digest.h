/* SPDX-License-Identifier: MIT */
/* What is kept of a run or a prediction to compare it, since a record may be large. */
#ifndef CLI_REPORT_DIGEST_H
#define CLI_REPORT_DIGEST_H

#include "cli/report/prediction.h"

#define TOP_WARNINGS 3

enum step_part {
	PART_COMPUTE,
	PART_OVERLAPPED,
	PART_EXPOSED,
	PART_BUBBLE,
	STEP_PARTS,
};

/* Times are nanoseconds. */
struct digest {
	char *name;
	bool predicted, traced, staged, trusted, partial;
	int64_t world, replicas, exit_status;
	struct link_name link;
	double step;	 /* 0 without steps */
	double retimed;	 /* a run's step with modelled communication */
	double modelled; /* the same, but 0 unless the host was too slow */
	bool split;
	double parts[STEP_PARTS];
	struct emu_estimates estimates;
	char *limit, *bottleneck;     /* a word and a sentence; NULL without estimates */
	char *doubt;		      /* the first reason not to trust it, or NULL */
	char *warnings[TOP_WARNINGS]; /* the first of the others; each may be NULL */
	struct json_object *settings; /* by SECTION.KEY */
	char *page;		      /* may be NULL */
};

/* The best guess at the real cluster's. */
static inline double digest_step(const struct digest *digest)
{
	return digest->modelled ?: digest->step;
}

void digest_run(struct digest *digest, const struct run *run);
void digest_prediction(struct digest *digest, const struct prediction *prediction);

/* Of either kind of folder. Returns 0, or -1 after saying why. Either way it is to be freed. */
int digest_load(struct digest *digest, const char *dir, bool with_page);
void digest_free(struct digest *digest);

#endif
