/* SPDX-License-Identifier: MIT */
/* A sweep's folder, with one result for each combination of its settings. */
#ifndef CLI_REPORT_SWEEP_H
#define CLI_REPORT_SWEEP_H

#include "cli/report/compare.h"
#include "cli/sweep/sweep.h"

struct sweep_point {
	size_t number;	/* of its first run */
	size_t series;	/* the same for those that differ only in the world */
	size_t repeats; /* that have steps */
	double shortest, longest;
	double throughput; /* samples a second, or in proportion to that if they were not given */
	double efficiency; /* against the smallest world of its series; 0 unless that varies */
	bool scaled;	   /* it is not that world */
};

struct sweep_loss {
	size_t run;
	char *why;
};

struct sweep_report {
	struct sweep sweep;
	size_t world_key; /* among the varied ones, or their number */
	/* The combinations that have steps: each one's median repeat, and a point beside it. */
	struct comparison results;
	struct sweep_point *points;
	size_t pending;
	struct sweep_loss *losses; /* runs that failed, or have no steps */
	size_t nr_losses;
};

/* Returns 0, or -1 after saying why. Either way @report is to be freed. */
int sweep_report_load(struct sweep_report *report, const char *dir);
void sweep_report_free(struct sweep_report *report);

/* As in "link.rate=1gbit, cluster.world=8", without the key @omitted. Free it. */
char *sweep_report_name(const struct sweep_report *report, size_t run, size_t omitted);

static inline bool sweep_report_scales(const struct sweep_report *report)
{
	return report->world_key < report->sweep.nr_varied &&
	       report->sweep.varied[report->world_key].count > 1;
}

/* An unmodified job keeps each rank's batch, so that is assumed unless the sweep was told. */
static inline bool sweep_report_is_weak(const struct sweep_report *report)
{
	return report->sweep.weak || !report->sweep.samples;
}

/* NULL if there is nothing to say. Free it. */
char *sweep_report_sentence(const struct sweep_report *report);
void sweep_report_print(const struct sweep_report *report);

#endif
