/* SPDX-License-Identifier: MIT */
/* Everything that a report says about a record. Times are nanoseconds. */
#ifndef LIBEMU_ANALYSIS_ANALYSIS_H
#define LIBEMU_ANALYSIS_ANALYSIS_H

#include "libemu/analysis/link_use.h"
#include "libemu/analysis/operations.h"
#include "libemu/analysis/split.h"
#include "libemu/analysis/trust.h"
#include "libemu/remedy.h"

struct emu_analysis {
	struct emu_steps steps;

	/* Of the steady steps; 0 without any. */
	struct emu_stats length, retimed;
	struct emu_split split;
	double step_sent, step_received; /* means */
	const struct emu_step *typical;	 /* the nearest to the median and its split */
	struct emu_estimates estimates;

	double cores; /* in the steady steps; without any, in the whole run */
	double sent, received;
	size_t invented[EMU_OP_KINDS + 1][EMU_INVENTIONS];
	struct emu_record_stage stage; /* medians, if the record has stages */
	struct emu_op_table operations;
	struct emu_link_use run_use;  /* from the first operation on */
	struct emu_link_use step_use; /* in the typical step; without one, likewise */
	struct emu_verdict verdict;
};

/* Returns 0 or -ENOMEM. Either way @analysis, which points into @record, is to be freed. */
int emu_analyse(const struct emu_record *record, emu_op_timer *timer,
		struct emu_analysis *analysis);
void emu_analysis_free(struct emu_analysis *analysis);

#endif
