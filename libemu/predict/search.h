/* SPDX-License-Identifier: MIT */
/*
 * Every strategy for a job. Those with the same degrees are one family, of which only the best is
 * kept. Families are independent, so a caller with threads can search them side by side.
 */
#ifndef LIBEMU_PREDICT_SEARCH_H
#define LIBEMU_PREDICT_SEARCH_H

#include "libemu/predict/predictor.h"

/* The closed form can misjudge a near tie, so this many of a family's pipelines are laid out. */
#define EMU_FINALISTS 3

struct emu_candidate {
	struct emu_strategy strategy;
	double step; /* estimated until it has been laid out */
	double memory;
};

struct emu_rejections {
	uint64_t count;
	struct emu_candidate nearest; /* to fitting */
};

struct emu_tally {
	uint64_t evaluated; /* divided, and had their memory found */
	uint64_t feasible;  /* fitted too, and were timed */
	struct emu_rejections rejected[EMU_RULES];
};

struct emu_strategy_family {
	struct emu_strategy wishes; /* with the degrees */
	uint64_t feasible;
	struct emu_candidate finalists[EMU_FINALISTS]; /* the quickest first */
};

struct emu_search {
	const struct emu_job *job;
	bool swaps; /* tries each size of group, and no strategy without */
	struct emu_strategy_family *families;
	size_t nr_families;
	struct emu_tally tally;
};

/* Lists the families whose degrees divide. What @wishes gives is kept. Returns 0 or -ENOMEM. */
int emu_search_begin(struct emu_search *search, const struct emu_strategy *wishes);

void emu_search_family(const struct emu_search *search, struct emu_strategy_family *family,
		       struct emu_predictor *predictor, struct emu_tally *tally);

void emu_tally_add(struct emu_tally *sum, const struct emu_tally *tally);

/*
 * Sorts the families, and cuts them down to the @top that have a feasible strategy. The first
 * finalist of each then has the step of its timeline. Returns 0 or a negative errno.
 */
int emu_search_rank(struct emu_search *search, struct emu_predictor *predictor, size_t top);

#endif
