/* SPDX-License-Identifier: MIT */
/* A run's trace and the job's own in one file, since Perfetto's page opens only one. */
#ifndef CLI_REPORT_COMBINED_H
#define CLI_REPORT_COMBINED_H

#include "cli/report/run.h"

#define COMBINED_FILE "combined.json"

/*
 * Comes before the report's other files are written, since one of @paths may be in their place.
 * Returns 0, or an exit status after saying why.
 */
int report_combine(const struct run *run, char *const *paths, size_t count);

#endif
