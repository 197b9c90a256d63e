// SPDX-License-Identifier: MIT
/* Tells the shim of a recording to make or to replay, and of the results that the user overrides.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/flag.h"
#include "cli/run/launch.h"
#include "libemu/array.h"
#include "libemu/core/platform.h"
#include "libemu/parallel.h"
#include "shim/values/answer.h"

#define OVERRIDE_FORM \
	"--override: expected OP:SIZE[:NTH]=TYPE:VALUE[,VALUE]..., as in all_reduce:4b=int32:1"

enum type {
	UINT8,
	INT32,
	INT64,
	FLOAT32,
	FLOAT64
};

static int put_value(FILE *out, enum type type, const char *text)
{
	static const int widths[] = {
		[UINT8] = 1, [INT32] = 4, [INT64] = 8, [FLOAT32] = 4, [FLOAT64] = 8
	};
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
	int64_t bytes, nth = 0;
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
	fprintf(out, "%s:%" PRId64 ":%" PRId64 ":", kinds[kind], bytes, nth);
	while (text && !status)
		status = put_value(out, type, strsep(&text, ","));
	return status;
}

int answers_add_override(struct answers *answers, const char *text)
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

/* The recorded rank that had the same part: on each axis the first, the last, or one between. */
static uint32_t stand_in(const struct emu_config *config, const struct emu_config *recorded,
			 uint32_t rank)
{
	uint32_t found = 0;

	for (enum emu_axis_kind kind = 0; kind < EMU_AXES; kind++) {
		struct emu_axis own = emu_parallel_axis(config, rank, kind);
		struct emu_axis other = emu_parallel_axis(recorded, 0, kind);
		uint32_t place = own.place;

		if (own.size != other.size && place)
			place = place == own.size - 1 || other.size < 3 ?
					other.size - 1 :
					emu_min(place, other.size - 2);
		found += place * other.stride;
	}
	return found;
}

static int read_recorded(const struct launch *launch, struct emu_config *recorded)
{
	const char *folder = launch->answers.replay;
	char path[PATH_MAX];

	emu_config_init(recorded);
	snprintf(path, sizeof(path), RECORDING_FILE, folder, 0);
	if (access(path, R_OK)) {
		say("--replay: cannot read %s: %m; give the folder that \"trainemu record\" wrote",
		    path);
		return EXIT_USAGE;
	}
	snprintf(path, sizeof(path), "%s/" CONFIG_FILE, folder);
	if (emu_config_read(recorded, path, stderr) || emu_config_check(recorded, stderr))
		return EXIT_USAGE;
	if (emu_min(recorded->pp, 3) == emu_min(launch->config.pp, 3) ||
	    (recorded->pp > 2 && launch->config.pp == 2))
		return 0;
	say("--replay: the recording has parallel.pp = %" PRId64 ", which cannot stand for %" PRId64
	    "; record the job with --set parallel.pp=%" PRId64,
	    recorded->pp, launch->config.pp, emu_min(launch->config.pp, 3));
	return EXIT_USAGE;
}

int answers_check(const struct launch *launch)
{
	struct emu_config recorded;
	int status;

	if (!launch->answers.replay)
		return 0;
	status = read_recorded(launch, &recorded);
	emu_config_free(&recorded);
	return status;
}

/* The job may change its working folder. */
static int set_folder(const char *variable, const char *folder)
{
	char path[PATH_MAX];

	if (realpath(folder, path) && !setenv(variable, path, true))
		return 0;
	say("cannot tell the job of %s: %m", folder);
	return EXIT_TRAINEMU;
}

static int prepare_replay(const struct launch *launch)
{
	char list[MAX_REAL_RANKS * 12] = "";
	struct emu_config recorded;
	int status = read_recorded(launch, &recorded), length = 0;

	for (int64_t seat = 0; !status && seat < launch->orders.real_ranks; seat++)
		length +=
			snprintf(list + length, sizeof(list) - length, "%s%u", seat ? "," : "",
				 stand_in(&launch->config, &recorded, launch->orders.rank + seat));
	emu_config_free(&recorded);
	setenv(ENV_STAND_INS, list, true);
	return status ?: set_folder(ENV_REPLAY, launch->answers.replay);
}

static int prepare_recording(const struct launch *launch)
{
	for (uint32_t rank = 0; rank < launch->config.world; rank++) {
		char path[PATH_MAX];
		FILE *file;

		snprintf(path, sizeof(path), RECORDING_FILE, launch->folder, rank);
		file = fopen(path, "wxe");
		if (file)
			fputs(RECORDING_HEAD, file);
		if (!file || fclose(file)) {
			say("cannot write %s: %m", path);
			return EXIT_TRAINEMU;
		}
	}
	return set_folder(ENV_RECORD, launch->folder);
}

int answers_prepare(const struct launch *launch)
{
	const struct answers *answers = &launch->answers;

	if (answers->overrides)
		setenv(ENV_OVERRIDES, answers->overrides, true);
	if (answers->records)
		return prepare_recording(launch);
	return answers->replay ? prepare_replay(launch) : 0;
}
