/* SPDX-License-Identifier: MIT */
/*
 * The trace event format that Perfetto and Chrome read. It is streamed, since it can be long. Only
 * put_mark() escapes its text, so none of the user's may go into the others.
 */
#ifndef CLI_REPORT_PERFETTO_H
#define CLI_REPORT_PERFETTO_H

#include <stdio.h>
#include <string.h>

#include "libemu/analysis/cover.h"

/* No process has this number or a higher one, and no GPU, which torch.profiler shows as one. */
#define PERFETTO_PID 4194304

void begin_trace(FILE *out, const char *process);
void name_track(FILE *out, int track, const char *name);
/* Leaves the event's arguments open, for the caller to end with "}}". */
void begin_event(FILE *out, int track, const char *name, struct emu_span span);
void put_mark(FILE *out, int track, const char *category, const char *text, int64_t time);
void end_trace(FILE *out);
/* For one whose times count from @base on the wall clock. */
void end_dated_trace(FILE *out, int64_t base);

/* Events that come by the million, for which printf() is too slow. Each must be under 1 KiB. */
struct batch {
	FILE *out;
	size_t length;
	char text[1 << 16];
};

/* As begin_event(). */
void batch_event(struct batch *batch, int track, const char *name, struct emu_span span);
void batch_number(struct batch *batch, int64_t number);
void batch_flush(struct batch *batch);

static inline void batch_text(struct batch *batch, const char *text)
{
	size_t length = strlen(text);

	memcpy(batch->text + batch->length, text, length);
	batch->length += length;
}

#endif
