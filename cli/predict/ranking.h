/* SPDX-License-Identifier: MIT */
/* What a search has found, for people or as JSON. */
#ifndef CLI_PREDICT_RANKING_H
#define CLI_PREDICT_RANKING_H

#include "cli/predict/catalog.h"
#include "libemu/predict/search.h"

struct ranking {
	const struct request *request;
	const struct description *description;
	struct emu_search search;
	bool complete;
};

void ranking_print(const struct ranking *ranking);
void ranking_print_json(const struct ranking *ranking);
/* A line for each rule that has rejected some. */
void ranking_print_rejections(const struct ranking *ranking, FILE *out);

#endif
