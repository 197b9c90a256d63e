/* SPDX-License-Identifier: MIT */
/* Searches families on all processors, with progress on a terminal, until done or interrupted. */
#ifndef CLI_PREDICT_CREW_H
#define CLI_PREDICT_CREW_H

#include "libemu/predict/search.h"

struct effort {
	size_t searched; /* families */
	int signal;	 /* that cut it short, or 0 */
	int err;	 /* the first of the predictors' */
};

/* @predictor is the calling thread's. With @threads 0, there is one for each processor. */
struct effort crew_search(struct emu_search *search, struct emu_predictor *predictor,
			  int64_t threads);

#endif
