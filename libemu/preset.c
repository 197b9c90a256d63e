// SPDX-License-Identifier: MIT
#include "libemu/preset.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/spelling.h"

static int is_preset(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && suffix && !strcmp(suffix, ".ini");
}

int emu_preset_list(const char *directory, struct dirent ***entries)
{
	int n = scandir(directory, entries, is_preset, versionsort);

	for (int i = 0; i < n; i++)
		*strrchr((*entries)[i]->d_name, '.') = '\0';
	return n;
}

/* The path is built from the folder's own listing, so no name can lead out of it. */
static char *choose(const char *directory, struct dirent **entries, int n, const char *name,
		    char why[EMU_PRESET_WHY_MAX])
{
	const char *names[n];
	char *path;
	int length;

	for (int i = 0; i < n; i++) {
		names[i] = entries[i]->d_name;
		if (!emu_same_name(names[i], name))
			continue;
		if (asprintf(&path, "%s/%s.ini", directory, names[i]) >= 0)
			return path;
		emu_refuse(why, "out of memory");
		return NULL;
	}
	length = snprintf(why, EMU_PRESET_WHY_MAX, "unknown preset \"%.40s\"; ", name);
	if (emu_nearest(name, names, n))
		length += snprintf(why + length, EMU_PRESET_WHY_MAX - length,
				   "did you mean \"%s\"? ", emu_nearest(name, names, n));
	for (int i = 0; i < n && length < EMU_PRESET_WHY_MAX; i++)
		length += snprintf(why + length, EMU_PRESET_WHY_MAX - length, "%s%s",
				   i ? ", " : "known: ", names[i]);
	return NULL;
}

char *emu_preset_path(const char *directory, const char *name, char why[EMU_PRESET_WHY_MAX])
{
	struct dirent **entries = NULL;
	int n = emu_preset_list(directory, &entries);
	char *path = NULL;

	if (n > 0)
		path = choose(directory, entries, n, name, why);
	else
		emu_refuse(why, "no presets are installed in %s", directory);
	while (n > 0)
		free(entries[--n]);
	free(entries);
	return path;
}
