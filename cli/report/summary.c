// SPDX-License-Identifier: MIT
/* One run on the terminal. */
#include "cli/report/facts.h"
#include "cli/report/text.h"

static void print_fact(FILE *out, const char *label, const char *text)
{
	fprintf(out, "  %-11s", label);
	put_text(out, text, FOR_TERMINAL);
	fputc('\n', out);
}

void report_write_summary(FILE *out, const struct run *run)
{
	fputs("summary of ", out);
	put_text(out, run->dir, FOR_TERMINAL);
	fputc('\n', out);
	report_each_fact(out, run, print_fact);
}
