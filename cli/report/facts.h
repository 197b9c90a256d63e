/* SPDX-License-Identifier: MIT */
/* What a summary says, in words that the terminal and the page share. */
#ifndef CLI_REPORT_FACTS_H
#define CLI_REPORT_FACTS_H

#include "cli/report/run.h"

/* @text is one line, and not yet safe to print. */
typedef void fact_printer(FILE *out, const char *label, const char *text);

void report_each_fact(FILE *out, const struct run *run, fact_printer *print);

/* Such as "10gbit, 25us". */
struct link_name {
	char text[2 * EMU_UNIT_MAX + 2];
};

struct link_name report_link_name(const struct emu_config *config);

#endif
