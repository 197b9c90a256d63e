/* SPDX-License-Identifier: MIT */
/* A run's part of a trace for Perfetto, alone or beside others'. */
#ifndef CLI_REPORT_TRACE_H
#define CLI_REPORT_TRACE_H

#include "cli/report/run.h"

/* Other events may be written between these two, each after a comma. */
void trace_begin(FILE *out, const struct run *run);
/* Times count from @base on the wall clock, if the record has that. */
void trace_finish(FILE *out, const struct run *run, int64_t base);

#endif
