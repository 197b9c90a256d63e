// SPDX-License-Identifier: MIT
#include "cli/preset.h"

#include <stdlib.h>

#include "cli/cli.h"

char *preset_path(const char *folder, const char *name, char why[EMU_PRESET_WHY_MAX])
{
	char *directory = installed_path(folder), *path = NULL;

	if (directory)
		path = emu_preset_path(directory, name, why);
	else
		emu_refuse(why, "cannot find %s: %m", folder);
	free(directory);
	return path;
}
