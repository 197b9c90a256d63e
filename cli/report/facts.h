/* SPDX-License-Identifier: MIT */
/* What a summary says, in words that the terminal and the page share. */
#ifndef CLI_REPORT_FACTS_H
#define CLI_REPORT_FACTS_H

#include "cli/report/run.h"

/* @text is one line, and not yet safe to print. */
typedef void fact_printer(void *to, const char *label, const char *text);

/* A fact that is being written. */
struct fact {
	FILE *out;
	char *text;
	size_t size;
};

FILE *fact_begin(struct fact *fact);
/* Prints it, unless nothing was written. */
void fact_end(struct fact *fact, void *to, const char *label, fact_printer *print);

void report_each_fact(void *to, const struct run *run, fact_printer *print);

/* A sentence; NULL if the step's split is not known. Free it. */
char *report_bottleneck(const struct run *run);

/* Such as "10gbit, 25us". */
struct link_name {
	char text[2 * EMU_UNIT_MAX + 2];
};

struct link_name report_link_name(const struct emu_config *config);

#endif
