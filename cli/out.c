// SPDX-License-Identifier: MIT
#include "cli/out.h"

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "cli/cli.h"

#define MAX_RUNS_A_SECOND 1000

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
