/* SPDX-License-Identifier: MIT */
/* trainemu calibrate, for a table of training runs. */
#ifndef CLI_PREDICT_FIT_H
#define CLI_PREDICT_FIT_H

#include "cli/predict/table.h"

/* Prints a file for --fitted, and returns the exit status. */
int fit_table(const struct request *request, struct table *table, const char *path);

#endif
