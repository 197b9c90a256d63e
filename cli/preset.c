// SPDX-License-Identifier: MIT
#include "cli/preset.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "libemu/spelling.h"

static int is_preset(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && suffix && !strcmp(suffix, ".ini");
}

/* The path is built from the folder's own listing, so no name can lead out of it. */
static char *choose(const char *directory, struct dirent **entries, int n, const char *name,
		    char why[PRESET_WHY_MAX])
{
	const char *names[n];
	char *path;
	int length;

	for (int i = 0; i < n; i++) {
		*strrchr(entries[i]->d_name, '.') = '\0';
		names[i] = entries[i]->d_name;
		if (!emu_same_name(names[i], name))
			continue;
		if (asprintf(&path, "%s/%s.ini", directory, names[i]) >= 0)
			return path;
		emu_refuse(why, "out of memory");
		return NULL;
	}
	length = snprintf(why, PRESET_WHY_MAX, "unknown preset \"%.40s\"; ", name);
	if (emu_nearest(name, names, n))
		length += snprintf(why + length, PRESET_WHY_MAX - length, "did you mean \"%s\"? ",
				   emu_nearest(name, names, n));
	for (int i = 0; i < n && length < PRESET_WHY_MAX; i++)
		length += snprintf(why + length, PRESET_WHY_MAX - length, "%s%s",
				   i ? ", " : "known: ", names[i]);
	return NULL;
}

char *preset_path(const char *folder, const char *name, char why[PRESET_WHY_MAX])
{
	char *directory = installed_path(folder), *path = NULL;
	struct dirent **entries = NULL;
	int n = directory ? scandir(directory, &entries, is_preset, versionsort) : -1;

	if (n > 0)
		path = choose(directory, entries, n, name, why);
	else
		emu_refuse(why, "no presets are installed in %s", directory ?: folder);
	while (n > 0)
		free(entries[--n]);
	free(entries);
	free(directory);
	return path;
}
