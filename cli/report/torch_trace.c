// SPDX-License-Identifier: MIT
/*
 * Only strings and brackets are followed, and what is between them is copied as it is. Json-c
 * would be slow, and refuse the control characters that some releases of PyTorch leave in names.
 */
#include "cli/report/torch_trace.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/report/perfetto.h"

#define WORD_MAX 32
#define FLOW_BITS 40
#define MAX_GPUS 100
#define TIME_LIMIT 4e18

struct copier {
	FILE *in, *out;
	const struct emu_record *record;
	struct torch_trace *trace;
	int next;     /* the byte that has yet to be taken, or EOF */
	bool copying; /* inside an event */
	bool has_schema, has_events;
};

typedef bool member_reader(struct copier *copier, const char *key);

static inline void advance(struct copier *copier)
{
	copier->next = getc_unlocked(copier->in);
}

static inline void take(struct copier *copier)
{
	if (copier->copying)
		putc_unlocked(copier->next, copier->out);
	advance(copier);
}

static inline int peek(struct copier *copier)
{
	while (copier->next == ' ' || copier->next == '\n' || copier->next == '\r' ||
	       copier->next == '\t')
		advance(copier);
	return copier->next;
}

static inline bool accept(struct copier *copier, int wanted)
{
	if (peek(copier) != wanted)
		return false;
	take(copier);
	return true;
}

/* These leave the beginning of what they take in @word. */
static bool finish_string(struct copier *copier, char word[WORD_MAX])
{
	bool escaped = false;
	size_t length = 0;

	while (copier->next != EOF && (escaped || copier->next != '"')) {
		escaped = !escaped && copier->next == '\\';
		if (length < WORD_MAX - 1)
			word[length++] = (char)copier->next;
		take(copier);
	}
	word[length] = '\0';
	return accept(copier, '"');
}

static bool take_string(struct copier *copier, char word[WORD_MAX])
{
	return accept(copier, '"') && finish_string(copier, word);
}

static bool take_scalar(struct copier *copier, char word[WORD_MAX])
{
	size_t length = 0;

	for (int c = peek(copier); isalnum(c) || c == '.' || c == '-' || c == '+';
	     c = copier->next) {
		if (length < WORD_MAX - 1)
			word[length++] = (char)c;
		take(copier);
	}
	word[length] = '\0';
	return length;
}

static bool take_value(struct copier *copier, char word[WORD_MAX])
{
	size_t depth = 0;

	do {
		int c = peek(copier);

		if (c == '{' || c == '[' ||
		    (depth && (c == '}' || c == ']' || c == ',' || c == ':'))) {
			depth += c == '{' || c == '[';
			depth -= c == '}' || c == ']';
			word[0] = '\0';
			take(copier);
		} else if (!(c == '"' ? take_string(copier, word) : take_scalar(copier, word))) {
			return false;
		}
	} while (depth);
	return true;
}

static bool take_object(struct copier *copier, member_reader *take_member)
{
	char key[WORD_MAX];

	if (!accept(copier, '{'))
		return false;
	if (accept(copier, '}'))
		return true;
	do {
		if (!take_string(copier, key) || !accept(copier, ':') || !take_member(copier, key))
			return false;
	} while (accept(copier, ','));
	return accept(copier, '}');
}

static void note_process(struct copier *copier, long long pid)
{
	for (size_t i = 0; i < copier->record->nr_pids; i++)
		copier->trace->has_job |= copier->record->pids[i] == pid;
}

/* A time before the base is written as 0. */
static void note_time(struct emu_span *span, double ns)
{
	if (!(ns >= 1 && ns < TIME_LIMIT))
		return;
	span->start = span->start ? MIN(span->start, (int64_t)ns) : (int64_t)ns;
	span->end = MAX(span->end, (int64_t)ns);
}

/* Every process numbers its arrows and its GPUs from 0, so later traces get other numbers. */
static bool renumber(struct copier *copier, bool is_pid)
{
	unsigned long long number, index = copier->trace->index;
	char word[WORD_MAX], *end;

	copier->copying = false;
	take_scalar(copier, word);
	copier->copying = true;
	number = strtoull(word, &end, 10);
	if (is_pid)
		note_process(copier, (long long)number);
	if (!is_pid)
		number += index << FLOW_BITS;
	else if (number < MAX_GPUS)
		number += PERFETTO_PID + index * MAX_GPUS;
	fprintf(copier->out, "%llu%s", number, end);
	return true;
}

static bool take_event_member(struct copier *copier, const char *key)
{
	char word[WORD_MAX];

	if (copier->trace->index && (!strcmp(key, "id") || !strcmp(key, "pid")) &&
	    isdigit(peek(copier)))
		return renumber(copier, *key == 'p');
	/* Likewise the profiler's own "processes", whose slices would overlap. */
	if (copier->trace->index && !strcmp(key, "pid") && accept(copier, '"')) {
		fprintf(copier->out, "%u: ", copier->trace->index + 1);
		return finish_string(copier, word);
	}
	if (!take_value(copier, word))
		return false;
	if (!strcmp(key, "ts"))
		note_time(&copier->trace->span, 1e3 * strtod(word, NULL));
	else if (!copier->trace->has_job && !strcmp(key, "pid"))
		note_process(copier, strtoll(word, NULL, 10));
	return true;
}

static bool take_events(struct copier *copier)
{
	copier->has_events = true;
	if (!accept(copier, '['))
		return false;
	while (peek(copier) == '{') {
		fputs_unlocked(",\n", copier->out);
		copier->copying = true;
		if (!take_object(copier, take_event_member))
			return false;
		copier->copying = false;
		if (!accept(copier, ','))
			break;
	}
	return accept(copier, ']');
}

static bool take_trace_member(struct copier *copier, const char *key)
{
	char word[WORD_MAX];

	if (!strcmp(key, "traceEvents"))
		return take_events(copier);
	if (!take_value(copier, word))
		return false;
	copier->has_schema |= !strcmp(key, "schemaVersion");
	if (!strcmp(key, "baseTimeNanoseconds"))
		copier->trace->base = strtoll(word, NULL, 10);
	return true;
}

int torch_trace_copy(FILE *in, FILE *out, const struct emu_record *record,
		     struct torch_trace *trace, char why[EMU_WHY_MAX])
{
	struct copier copier = { .in = in, .out = out, .record = record, .trace = trace };
	bool whole;

	*trace = (struct torch_trace){ .index = trace->index };
	advance(&copier);
	/* The mark that an editor may put first. */
	for (const char *mark = "\ufeff"; *mark && copier.next == (unsigned char)*mark; mark++)
		advance(&copier);
	whole = take_object(&copier, take_trace_member) && peek(&copier) == EOF;
	if (ferror(in))
		return emu_refuse(why, "cannot read it: %m");
	if (!whole && (copier.has_schema || copier.has_events))
		return emu_refuse(why, copier.next == EOF ?
					       "it ends early; is the job still writing it?" :
					       "it is damaged: it is not one JSON object");
	if (!copier.has_schema || !copier.has_events)
		return emu_refuse(why,
				  "it is not a trace from torch.profiler's export_chrome_trace()");
	if (trace->base <= 0 || trace->base >= (int64_t)TIME_LIMIT)
		return emu_refuse(why, "it has no baseTimeNanoseconds, so its times are unknown");
	return trace->span.end ? 0 : emu_refuse(why, "it has no events");
}
