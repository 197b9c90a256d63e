// SPDX-License-Identifier: MIT
#include "cli/report/perfetto.h"

void begin_trace(FILE *out, const char *process)
{
	fprintf(out,
		"{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
		"{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"%s\"}}",
		process);
}

void name_track(FILE *out, int track, const char *name)
{
	fprintf(out,
		",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_name\","
		"\"args\":{\"name\":\"%s\"}}",
		track, name);
}

/* Times are microseconds, written exactly. */
void begin_event(FILE *out, int track, const char *name, struct emu_span span)
{
	long long start = span.start, length = span.end - span.start;

	fprintf(out,
		",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%d,\"name\":\"%s\",\"ts\":%lld.%03lld,"
		"\"dur\":%lld.%03lld,\"args\":{",
		track, name, start / 1000, start % 1000, length / 1000, length % 1000);
}

void end_trace(FILE *out)
{
	fputs("\n]}\n", out);
}
