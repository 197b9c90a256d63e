// SPDX-License-Identifier: MIT
/* A case is CALL[+CALL...], and a call is ACTION[:BYTES][,OPTION[=VALUE]]... */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/rig/programs/collectives.h"

#define USAGE_ERROR 2

static const char *const actions[] = {
	"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "all_to_all",
	"gather",     "scatter",    "sendrecv",	      "send",	   "recv",   "split",
	"shrink",     "finalize",   "destroy",	      "abort",	   NULL,
};
static const char *const types[] = {
	"int8",	   "uint8",   "int32",	  "uint32", "int64", "uint64", "float16",
	"float32", "float64", "bfloat16", "e4m3",   "e5m2",  NULL,
};
static const char *const operations[] = {
	"sum", "prod", "max", "min", "avg", "premul", "premul_device", NULL,
};

static long parse_word(const char *text, const char *const *words)
{
	for (long i = 0; words[i]; i++)
		if (!strcmp(text, words[i]))
			return i;
	errx(USAGE_ERROR, "\"%s\" is none of %s, %s and their like", text, words[0], words[1]);
}

static long parse_number(const char *text)
{
	static const char *const units[] = { "", "KiB", "MiB", "GiB" };
	char *unit;
	long number = strtol(text, &unit, 10);

	for (size_t i = 0; unit != text && number >= 0 && i < ARRAY_SIZE(units); i++)
		if (!strcmp(unit, units[i]))
			return number << 10 * i;
	errx(USAGE_ERROR, "\"%s\" is not a number", text);
}

static void parse_option(struct test_case *test, struct call *call, long *copies, char *value)
{
	const struct {
		const char *name;
		long *value;
		const char *const *words;
	} known[] = {
		{ "type", &call->type, types },	   { "op", &call->operation, operations },
		{ "root", &call->root, NULL },	   { "peer", &call->peer, NULL },
		{ "shift", &call->shift, NULL },   { "inplace", &call->in_place, NULL },
		{ "group", copies, NULL },	   { "repeats", &test->repeats, NULL },
		{ "warmup", &test->warmup, NULL }, { "graph", &test->graph, NULL },
		{ "queued", &test->queued, NULL }, { "barrier", &test->barrier, NULL },
		{ "late", &test->late_ms, NULL },  { "stall", &test->stall_ms, NULL },
		{ "only", &test->only, NULL },	   { "stride", &test->stride, NULL },
		{ "block", &test->block, NULL },   { "reverse", &test->reverse, NULL },
	};
	const char *name = strsep(&value, "=");

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strcmp(name, known[i].name) != 0)
			continue;
		*known[i].value = known[i].words ? parse_word(value ?: "", known[i].words) :
						   parse_number(value ?: "1");
		return;
	}
	errx(USAGE_ERROR, "%s: unknown option \"%s\"", test->text, name);
}

static void parse_call(struct test_case *test, char *text)
{
	struct call call = { .type = ncclFloat32, .shift = 1 };
	char *size = strsep(&text, ",");
	long copies = 1;

	call.action = parse_word(strsep(&size, ":"), actions);
	call.bytes = size ? parse_number(size) : 0;
	while (text)
		parse_option(test, &call, &copies, strsep(&text, ","));
	if (!copies || !test->repeats)
		errx(USAGE_ERROR, "%s: nothing to do", test->text);
	if (call.action >= SPLIT && (copies > 1 || strchr(test->text, '+')))
		errx(USAGE_ERROR, "%s: %s cannot be in a group", test->text, actions[call.action]);
	if (call.in_place && (call.action >= SENDRECV || call.action == ALL_TO_ALL))
		errx(USAGE_ERROR, "%s: %s cannot be in place", test->text, actions[call.action]);

	test->calls = reallocarray(test->calls, test->call_count + copies, sizeof(call));
	if (!test->calls)
		err(1, "%s", test->text);
	while (copies--)
		test->calls[test->call_count++] = call;
}

void case_parse(struct test_case *test, const char *text)
{
	char *rest = strdupa(text);

	*test = (struct test_case){ .text = text, .repeats = 1, .only = -1 };
	while (rest)
		parse_call(test, strsep(&rest, "+"));
}
