// SPDX-License-Identifier: MIT
/* The lines of the record that the daemon does not write: the first and the last. */
#include "libemu/analysis/record.h"

#include <json-c/json.h>
#include <time.h>

#include "cli/cli.h"
#include "cli/clock.h"
#include "cli/run/launch.h"

#define CLOCK_READINGS 5

static struct json_object *new_line(const char *type)
{
	struct json_object *line = json_object_new_object();

	json_object_object_add(line, "type", json_object_new_string(type));
	return line;
}

static int append_line(const struct launch *launch, struct json_object *line)
{
	const char *text = json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE);
	int status = folder_append_to_record(launch, text);

	json_object_put(line);
	return status;
}

/* Of a few readings, the one that was held up the least. */
static int64_t realtime_at(int64_t time)
{
	int64_t realtime = 0, shortest = INT64_MAX;

	for (int i = 0; i < CLOCK_READINGS; i++) {
		int64_t before = now_ns(), length;
		struct timespec wall;

		clock_gettime(CLOCK_REALTIME, &wall);
		length = now_ns() - before;
		if (length >= shortest)
			continue;
		shortest = length;
		realtime = wall.tv_sec * INT64_C(1000000000) + wall.tv_nsec -
			   (before + length / 2 - time);
	}
	return realtime;
}

int record_start(const struct launch *launch)
{
	struct json_object *line = new_line("run"), *command = json_object_new_array();
	const char *engine = launch->orders.kernel ? "kernel" : "user";

	for (char **word = launch->command; *word; word++)
		json_object_array_add(command, json_object_new_string(*word));
	json_object_object_add(line, "format", json_object_new_int(EMU_RECORD_FORMAT));
	json_object_object_add(line, "version", json_object_new_string(TRAINEMU_VERSION));
	json_object_object_add(line, "engine",
			       json_object_new_string(launch->traces ? EMU_TRACE_ENGINE : engine));
	if (!launch->traces)
		json_object_object_add(
			line, "mode",
			json_object_new_string(launch->packets ? "packet" : "message"));
	if (launch->orders.spin)
		json_object_object_add(line, "spin", json_object_new_boolean(true));
	json_object_object_add(line, "command", command);
	json_object_object_add(line, "rank", json_object_new_int64(launch->orders.rank));
	json_object_object_add(line, "real_ranks",
			       json_object_new_int64(launch->orders.real_ranks));
	json_object_object_add(line, "config", emu_config_to_json(&launch->config));
	json_object_object_add(line, "start", json_object_new_int64(launch->start));
	json_object_object_add(line, "realtime", json_object_new_int64(realtime_at(launch->start)));
	return append_line(launch, line);
}

int record_failure(const struct launch *launch, const char *text)
{
	struct json_object *line = new_line("fault");

	json_object_object_add(line, "time", json_object_new_int64(now_ns()));
	json_object_object_add(line, "text", json_object_new_string(text));
	return append_line(launch, line);
}

int record_exit(const struct launch *launch, struct ending ending)
{
	struct json_object *line = new_line("exit");

	json_object_object_add(line, "time", json_object_new_int64(now_ns()));
	json_object_object_add(line, "status", json_object_new_int(ending.status));
	json_object_object_add(line, "reason", json_object_new_string(ending.reason));
	return append_line(launch, line);
}
