// SPDX-License-Identifier: MIT
/* The run's folder, and the files in it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/out.h"
#include "cli/run/launch.h"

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

int folder_append_to_record(const struct launch *launch, const char *line)
{
	FILE *file = line ? open_in_folder(launch, RECORD_FILE, "ae") : NULL;

	if (file)
		fprintf(file, "%s\n", line);
	return finish_file(launch, RECORD_FILE, file);
}
