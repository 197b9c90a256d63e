/* SPDX-License-Identifier: MIT */
/* A run's folder, read and analysed, and the forms in which it is reported. */
#ifndef CLI_REPORT_RUN_H
#define CLI_REPORT_RUN_H

#include "cli/report/files.h"
#include "libemu/analysis/analysis.h"

struct run {
	const char *dir;
	struct emu_record record;
	struct emu_analysis analysis;
};

typedef void report_writer(FILE *out, const struct run *run);

/* Returns 0, or -1 after saying why. Either way @run is to be freed. */
int report_load(struct run *run, const char *dir);
void report_free(struct run *run);

/* Replaces a file in the run's folder, all at once or not at all. Returns as above. */
int report_save(const struct run *run, const char *name, report_writer *write);

void report_write_json(FILE *out, const struct run *run);
void report_write_trace(FILE *out, const struct run *run);

static inline bool run_has_steps(const struct run *run)
{
	return emu_steps_steady(&run->analysis.steps);
}

static inline bool run_has_split(const struct run *run)
{
	return run_has_steps(run) && emu_record_has_waits(&run->record);
}

static inline bool run_is_trusted(const struct run *run)
{
	return !run->analysis.verdict.warnings.untrusted;
}

#endif
