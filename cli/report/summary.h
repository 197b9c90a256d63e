/* SPDX-License-Identifier: MIT */
/* One run or prediction on the terminal. */
#ifndef CLI_REPORT_SUMMARY_H
#define CLI_REPORT_SUMMARY_H

#include "cli/report/prediction.h"

/* Each in one write, in case a child of the job is still printing. */
void summarise_run(FILE *stream, const char *prefix, const struct run *run);
void summarise_prediction(FILE *stream, const struct prediction *prediction);

#endif
