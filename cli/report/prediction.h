/* SPDX-License-Identifier: MIT */
/* The folder that "trainemu predict --out" has written. */
#ifndef CLI_REPORT_PREDICTION_H
#define CLI_REPORT_PREDICTION_H

#include "cli/report/facts.h"

#define PREDICTION_FILE "prediction.json"
#define PREDICTION_FORMAT 1

struct prediction {
	const char *dir;
	struct json_object *json;
};

/* Returns 0, or -1 after saying why. Either way @prediction is to be freed. */
int prediction_load(struct prediction *prediction, const char *dir);
void prediction_free(struct prediction *prediction);

void prediction_each_fact(void *to, const struct prediction *prediction, fact_printer *print);

#endif
