// SPDX-License-Identifier: MIT
#include "cli/report/perfetto.h"

#include <json-c/json.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/report/text.h"

#define SPELL(number) #number
#define SPELL_VALUE(macro) SPELL(macro)
#define PID SPELL_VALUE(PERFETTO_PID)
#define EVENT_MAX_BYTES 1024

void begin_trace(FILE *out, const char *process)
{
	fprintf(out,
		"{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
		"{\"ph\":\"M\",\"pid\":" PID
		",\"name\":\"process_name\",\"args\":{\"name\":\"%s\"}}",
		process);
}

void name_track(FILE *out, int track, const char *name)
{
	fprintf(out,
		",\n{\"ph\":\"M\",\"pid\":" PID ",\"tid\":%d,\"name\":\"thread_name\","
		"\"args\":{\"name\":\"%s\"}}",
		track, name);
}

void batch_flush(struct batch *batch)
{
	fwrite(batch->text, 1, batch->length, batch->out);
	batch->length = 0;
}

#define TENS(digit)                                                                           \
	digit "0" digit "1" digit "2" digit "3" digit "4" digit "5" digit "6" digit "7" digit \
	      "8" digit "9"

void batch_number(struct batch *batch, int64_t number)
{
	static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
		TENS("6") TENS("7") TENS("8") TENS("9");
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	size_t digits = 1;
	char *end;

	if (number < 0)
		batch_text(batch, "-");
	for (uint64_t limit = 10; rest >= limit; limit *= 10)
		digits++;
	batch->length += digits;
	for (end = batch->text + batch->length; rest >= 10; rest /= 100)
		memcpy(end -= 2, pairs + 2 * (rest % 100), 2);
	if (digits % 2)
		end[-1] = (char)('0' + rest);
}

/* Times are microseconds, written exactly. */
static void batch_time(struct batch *batch, int64_t ns)
{
	if (ns < 0)
		batch_text(batch, "-");
	batch_number(batch, llabs(ns) / 1000);
	/* The leading 1 keeps the zeros, and makes way for the point. */
	batch_number(batch, 1000 + llabs(ns) % 1000);
	batch->text[batch->length - 4] = '.';
}

void batch_event(struct batch *batch, int track, const char *name, struct emu_span span)
{
	if (batch->length > sizeof(batch->text) - EVENT_MAX_BYTES)
		batch_flush(batch);
	batch_text(batch, ",\n{\"ph\":\"X\",\"pid\":" PID ",\"tid\":");
	batch_number(batch, track);
	batch_text(batch, ",\"name\":\"");
	batch_text(batch, name);
	batch_text(batch, "\",\"ts\":");
	batch_time(batch, span.start);
	batch_text(batch, ",\"dur\":");
	batch_time(batch, span.end - span.start);
	batch_text(batch, ",\"args\":{");
}

static void begin_batch(struct batch *batch, FILE *out)
{
	batch->out = out;
	batch->length = 0;
}

void begin_event(FILE *out, int track, const char *name, struct emu_span span)
{
	struct batch batch;

	begin_batch(&batch, out);
	batch_event(&batch, track, name, span);
	batch_flush(&batch);
}

void put_mark(FILE *out, int track, const char *category, const char *text, int64_t time)
{
	char *mended = safe_text(text, FOR_JSON);
	struct json_object *name = must(json_object_new_string(mended));
	struct batch batch;

	fprintf(out,
		",\n{\"ph\":\"i\",\"s\":\"t\",\"pid\":" PID
		",\"tid\":%d,\"cat\":\"%s\",\"name\":%s,\"ts\":",
		track, category, (char *)must((char *)json_object_to_json_string(name)));
	begin_batch(&batch, out);
	batch_time(&batch, time);
	batch_text(&batch, "}");
	batch_flush(&batch);
	json_object_put(name);
	free(mended);
}

void end_trace(FILE *out)
{
	fputs("\n]}\n", out);
}

void end_dated_trace(FILE *out, int64_t base)
{
	fprintf(out, "\n],\"baseTimeNanoseconds\":%lld}\n", (long long)base);
}
