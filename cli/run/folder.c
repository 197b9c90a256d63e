// SPDX-License-Identifier: MIT
/* The run's folder, with its configuration and the first and last lines of its record. */
#include <dirent.h>
#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run/launch.h"
#include "libemu/analysis/record.h"

#define RECORD_FORMAT 1
#define MAX_RUNS_A_SECOND 1000
#define CLOCK_READINGS 5

/* Like "mkdir -p". */
static int make_folders(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
	return mkdir(path, 0777) && errno != EEXIST ? -1 : 0;
}

int folder_take(const char *path)
{
	DIR *folder = make_folders(strdupa(path)) ? NULL : opendir(path);
	const struct dirent *entry;
	bool empty = true;

	if (!folder) {
		say("--out: cannot use \"%s\" as a folder: %m", path);
		return EXIT_USAGE;
	}
	while (empty && (entry = readdir(folder)))
		empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..");
	closedir(folder);
	if (!empty)
		say("--out: \"%s\" is not empty, and no run "
		    "is ever overwritten; name another folder",
		    path);
	return empty ? 0 : EXIT_USAGE;
}

int folder_make_dated(char *name, size_t size)
{
	time_t now = time(NULL);
	size_t length = strftime(name, size, "trainemu-%Y%m%d-%H%M%S", localtime(&now));

	for (int other = 2; mkdir(name, 0777); other++) {
		if (errno != EEXIST || other > MAX_RUNS_A_SECOND) {
			say("cannot make the folder \"%s\": %m; name another with --out", name);
			return EXIT_TRAINEMU;
		}
		snprintf(name + length, size - length, "-%d", other);
	}
	return 0;
}

static FILE *open_in_folder(const struct launch *launch, const char *name, const char *mode)
{
	FILE *file;
	char *path;

	if (asprintf(&path, "%s/%s", launch->folder, name) < 0)
		return NULL;
	file = fopen(path, mode);
	free(path);
	return file;
}

static int finish_file(const struct launch *launch, const char *name, FILE *file)
{
	bool failed = !file || ferror(file);

	if (file && fclose(file))
		failed = true;
	if (failed)
		say("cannot write %s/%s: %m", launch->folder, name);
	return failed ? EXIT_TRAINEMU : 0;
}

static int write_config(const struct launch *launch, FILE *file)
{
	if (file)
		emu_config_print(&launch->config, file);
	return finish_file(launch, CONFIG_FILE, file);
}

int folder_rewrite_config(const struct launch *launch)
{
	return write_config(launch, open_in_folder(launch, CONFIG_FILE, "we"));
}

int folder_create(struct launch *launch, const char *wanted)
{
	char dated[64];
	int status = wanted ? 0 : folder_make_dated(dated, sizeof(dated));
	FILE *config;

	if (status)
		return status;
	launch->folder = strdup(wanted ? wanted : dated);
	if (!launch->folder) {
		say("out of memory");
		return EXIT_TRAINEMU;
	}
	launch->made_folder = !wanted || access(wanted, F_OK);
	status = folder_take(launch->folder);
	if (status)
		return status;

	/* Of two runs that have found the same folder empty, only one creates this. */
	config = open_in_folder(launch, CONFIG_FILE, "wxe");
	if (!config)
		return finish_file(launch, CONFIG_FILE, NULL);
	status = write_config(launch, config) ?:
						finish_file(launch, RECORD_FILE,
							    open_in_folder(launch, RECORD_FILE, "wxe"));
	if (status)
		folder_discard(launch);
	return status;
}

void folder_discard(const struct launch *launch)
{
	int folder = open(launch->folder, O_PATH | O_CLOEXEC);

	unlinkat(folder, CONFIG_FILE, 0);
	unlinkat(folder, RECORD_FILE, 0);
	close(folder);
	if (launch->made_folder)
		rmdir(launch->folder);
}

static struct json_object *new_line(const char *type)
{
	struct json_object *line = json_object_new_object();

	json_object_object_add(line, "type", json_object_new_string(type));
	return line;
}

static int append_line(const struct launch *launch, struct json_object *line)
{
	const char *text = json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE);
	FILE *file = text ? open_in_folder(launch, RECORD_FILE, "ae") : NULL;

	if (file)
		fprintf(file, "%s\n", text);
	json_object_put(line);
	return finish_file(launch, RECORD_FILE, file);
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
	json_object_object_add(line, "format", json_object_new_int(RECORD_FORMAT));
	json_object_object_add(line, "version", json_object_new_string(TRAINEMU_VERSION));
	json_object_object_add(line, "engine",
			       json_object_new_string(launch->traces ? EMU_TRACE_ENGINE : engine));
	if (!launch->traces)
		json_object_object_add(
			line, "mode",
			json_object_new_string(launch->packets ? "packet" : "message"));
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
