// SPDX-License-Identifier: MIT
/* The results that the user gives with --override, in the form that the shim takes. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/flag.h"
#include "cli/report/run.h"
#include "cli/run/launch.h"
#include "libemu/array.h"

#define OVERRIDE_FORM \
	"--override: expected OP:SIZE[:NTH]=TYPE:VALUE[,VALUE]..., as in all_reduce:4b=int32:1"

enum type {
	UINT8,
	INT32,
	INT64,
	FLOAT32,
	FLOAT64
};

static const int widths[] = { [UINT8] = 1, [INT32] = 4, [INT64] = 8, [FLOAT32] = 4, [FLOAT64] = 8 };

static int put_value(FILE *out, enum type type, const char *text)
{
	union {
		int64_t whole;
		float single;
		double twice;
		uint8_t bytes[8];
	} value;
	char *end;

	errno = 0;
	if (type == FLOAT32)
		value.single = strtof(text, &end);
	else if (type == FLOAT64)
		value.twice = strtod(text, &end);
	else
		value.whole = strtoll(text, &end, 10);
	if (!*text || *end || errno || (type == UINT8 && value.whole != (uint8_t)value.whole) ||
	    (type == INT32 && value.whole != (int32_t)value.whole)) {
		say("--override: \"%.40s\" is not a number of its type", text);
		return EXIT_USAGE;
	}
	for (int i = 0; i < widths[type]; i++)
		fprintf(out, "%02x", value.bytes[i]);
	return 0;
}

static int put_override(FILE *out, char *text)
{
	static const char *const types[] = { "uint8", "int32", "int64", "float32", "float64" };
	static const char *const kinds[EMU_OP_KINDS] = EMU_OP_NAMES;
	char *which = strsep(&text, "="), *name = strsep(&which, ":"), *size = strsep(&which, ":");
	const char *type_name = strsep(&text, ":");
	int64_t bytes, nth = 0, given = 0;
	int kind, type, status = 0;

	if (!size || !text) {
		say(OVERRIDE_FORM);
		return EXIT_USAGE;
	}
	kind = parse_choice("--override", name, kinds, EMU_OP_KINDS);
	type = parse_choice("--override", type_name, types, EMU_LENGTH(types));
	if (kind < 0 || type < 0 || parse_flag("--override", emu_parse_size, size, &bytes) ||
	    (which && parse_flag("--override", emu_parse_count, which, &nth)))
		return EXIT_USAGE;
	if (kind == EMU_OP_SEND || kind == EMU_OP_BARRIER) {
		say("--override: a %s has no result", kinds[kind]);
		return EXIT_USAGE;
	}
	if (which && !nth) {
		say("--override: operations count from 1; leave NTH out to override every one");
		return EXIT_USAGE;
	}
	fprintf(out, "%s:%" PRId64 ":%" PRId64 ":", kinds[kind], bytes, nth);
	for (; text && !status; given += widths[type])
		status = put_value(out, type, strsep(&text, ","));
	if (status || given <= bytes)
		return status;
	say("--override: the values are %" PRId64 " bytes, and the result has only %" PRId64, given,
	    bytes);
	return EXIT_USAGE;
}

int overrides_add(struct answers *answers, const char *text)
{
	char *before = answers->overrides, *copy = strdup(text);
	size_t size;
	FILE *out = copy ? open_memstream(&answers->overrides, &size) : NULL;
	int status;

	if (!out) {
		say("out of memory");
		free(copy);
		return EXIT_TRAINEMU;
	}
	fprintf(out, "%s%s", before ?: "", before ? " " : "");
	status = put_override(out, copy);
	fclose(out);
	free(before);
	free(copy);
	return status;
}

static uint64_t count_ops(const struct emu_record *record, enum emu_op_kind kind, uint64_t bytes)
{
	uint64_t count = 0;

	for (size_t i = 0; i < record->nr_ops; i++)
		count += record->ops[i].op.kind == kind && record->ops[i].op.bytes == bytes;
	return count;
}

void overrides_review(const struct launch *launch)
{
	char *rest = strdupa(launch->answers.overrides), *word;
	struct run run;
	int err = report_load(&run, launch->folder);

	while (!err && (word = strsep(&rest, " "))) {
		const char *name = strsep(&word, ":");
		uint64_t bytes = strtoull(word, &word, 10), nth = strtoull(word + 1, NULL, 10);
		uint64_t count = count_ops(&run.record, emu_op_from_name(name), bytes);

		if (!count || count < nth)
			say("warning: an --override was not used: rank %" PRId64
			    " ran %s of %" PRIu64 " bytes %" PRIu64 " times",
			    launch->orders.rank, name, bytes, count);
	}
	report_free(&run);
}
