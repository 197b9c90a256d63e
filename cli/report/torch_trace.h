/* SPDX-License-Identifier: MIT */
/* Passes on the events of a trace from torch.profiler, which may be larger than memory. */
#ifndef CLI_REPORT_TORCH_TRACE_H
#define CLI_REPORT_TORCH_TRACE_H

#include "libemu/analysis/record.h"

struct torch_trace {
	unsigned int index;   /* among those that are combined, which the caller sets */
	int64_t base;	      /* on the wall clock */
	struct emu_span span; /* from the first event to the last, after @base */
	bool has_job;	      /* a process that the record knows */
};

/* Writes each event after a comma. Returns 0, or -1 with the cause in @why. */
int torch_trace_copy(FILE *in, FILE *out, const struct emu_record *record,
		     struct torch_trace *trace, char why[EMU_WHY_MAX]);

#endif
