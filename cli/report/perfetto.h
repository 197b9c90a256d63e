/* SPDX-License-Identifier: MIT */
/*
 * The trace event format that Perfetto and Chrome read. It is streamed, since it can be long, and
 * not escaped, so none of the user's text may go into it.
 */
#ifndef CLI_REPORT_PERFETTO_H
#define CLI_REPORT_PERFETTO_H

#include <stdio.h>

#include "libemu/analysis/cover.h"

void begin_trace(FILE *out, const char *process);
void name_track(FILE *out, int track, const char *name);
/* Leaves the event's arguments open, for the caller to end with "}}". */
void begin_event(FILE *out, int track, const char *name, struct emu_span span);
void end_trace(FILE *out);

#endif
