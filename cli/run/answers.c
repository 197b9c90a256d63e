// SPDX-License-Identifier: MIT
/* Tells the shim of a recording to make or to replay. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/run/launch.h"
#include "libemu/core/platform.h"
#include "libemu/parallel.h"
#include "shim/values/answer.h"
#include "libemu/pipeline/program.h"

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

static int check_file(const char *folder, uint32_t rank)
{
	size_t name = strcspn(RECORDING_HEAD, "0123456789");
	char path[PATH_MAX], head[64] = "";
	FILE *file;
	bool newer;

	snprintf(path, sizeof(path), RECORDING_FILE, folder, rank);
	file = fopen(path, "re");
	if (!file) {
		say("--replay: cannot read %s: %m; give the folder that \"trainemu record\" wrote",
		    path);
		return EXIT_USAGE;
	}
	newer = fgets(head, sizeof(head), file) && !strncmp(head, RECORDING_HEAD, name) &&
		strtol(head + name, NULL, 10) > strtol(&RECORDING_HEAD[name], NULL, 10);
	fclose(file);
	if (newer)
		say("--replay: %s is in format %ld, which needs a newer trainemu", path,
		    strtol(head + name, NULL, 10));
	return newer ? EXIT_USAGE : 0;
}

static int check_pipeline(const struct emu_config *config, const struct emu_config *recorded)
{
	uint32_t chunks = emu_pipeline_shape_of(config).chunks;
	uint32_t recorded_chunks = emu_pipeline_shape_of(recorded).chunks;

	if (emu_min(recorded->pp, 3) != emu_min(config->pp, 3) &&
	    (recorded->pp < 3 || config->pp != 2))
		say("--replay: the recording has parallel.pp = %" PRId64
		    ", which cannot stand for %" PRId64
		    "; record the job with --set parallel.pp=%" PRId64,
		    recorded->pp, config->pp, emu_min(config->pp, 3));
	else if (config->pp > 1 && chunks != recorded_chunks)
		say("--replay: chunks in a stage: %u in the recording, %u in this run; record the job "
		    "with the same parallel.schedule and chunks",
		    recorded_chunks, chunks);
	else
		return 0;
	return EXIT_USAGE;
}

static int read_recorded(const struct launch *launch, struct emu_config *recorded)
{
	const char *folder = launch->answers.replay;
	char path[PATH_MAX];
	int status = check_file(folder, 0);

	emu_config_init(recorded);
	snprintf(path, sizeof(path), "%s/" CONFIG_FILE, folder);
	if (status || emu_config_read(recorded, path, stderr) || emu_config_check(recorded, stderr))
		return EXIT_USAGE;
	status = check_pipeline(&launch->config, recorded);
	for (int64_t seat = 0; !status && seat < launch->orders.real_ranks; seat++)
		status = check_file(
			folder, stand_in(&launch->config, recorded, launch->orders.rank + seat));
	return status;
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

static bool has_messages(const struct launch *launch)
{
	for (uint32_t rank = 0; rank < launch->config.world; rank++) {
		char path[PATH_MAX];
		struct stat file;

		snprintf(path, sizeof(path), RECORDING_FILE, launch->folder, rank);
		if (!stat(path, &file) && (size_t)file.st_size > strlen(RECORDING_HEAD))
			return true;
	}
	return false;
}

void answers_conclude(const struct launch *launch, int status)
{
	if (status)
		say("the job failed, so the recording in %s is not whole", launch->folder);
	else if (!has_messages(launch))
		say("the job received no small message, so there is nothing in %s to replay",
		    launch->folder);
	else
		say("recorded; to use it: trainemu run --replay %s ...", launch->folder);
}
