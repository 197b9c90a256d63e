// SPDX-License-Identifier: MIT
#include "cli/report/summary.h"

#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "cli/terminal.h"

#define LABEL_WIDTH 11

struct summary {
	FILE *stream, *lines;
	char *text;
	size_t size;
};

static enum colour colour_of(const char *label, const char *text)
{
	if (!strcmp(label, "trusted"))
		return strcmp(text, "NO") ? COLOUR_GOOD : COLOUR_BAD;
	if (!strcmp(label, "because") || !strcmp(label, "warning"))
		return COLOUR_WARNING;
	return !strcmp(label, "step") || !strcmp(label, "bottleneck") ? COLOUR_BOLD : COLOUR_OFF;
}

static void print_fact(void *to, const char *label, const char *text)
{
	const struct summary *summary = to;
	enum colour wanted = colour_of(label, text);

	fputs("  ", summary->lines);
	put_text(summary->lines, label, FOR_TERMINAL);
	fprintf(summary->lines, "%*s%s", LABEL_WIDTH - (int)strnlen(label, LABEL_WIDTH - 1), "",
		wanted ? colour(summary->stream, wanted) : "");
	put_text(summary->lines, text, FOR_TERMINAL);
	fprintf(summary->lines, "%s\n", wanted ? colour(summary->stream, COLOUR_OFF) : "");
}

static void begin(struct summary *summary, FILE *stream, const char *prefix, const char *dir)
{
	summary->stream = stream;
	summary->lines = must(open_memstream(&summary->text, &summary->size));
	fprintf(summary->lines, "%ssummary of ", prefix);
	put_text(summary->lines, dir, FOR_TERMINAL);
	fputc('\n', summary->lines);
}

static void finish(struct summary *summary)
{
	fputs(close_text(summary->lines, &summary->text), summary->stream);
	free(summary->text);
}

void summarise_run(FILE *stream, const char *prefix, const struct run *run)
{
	struct summary summary;

	begin(&summary, stream, prefix, run->dir);
	report_each_fact(&summary, run, print_fact);
	finish(&summary);
}

void summarise_prediction(FILE *stream, const struct prediction *prediction)
{
	struct summary summary;

	begin(&summary, stream, "", prediction->dir);
	prediction_each_fact(&summary, prediction, print_fact);
	finish(&summary);
}
