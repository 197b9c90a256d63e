/* SPDX-License-Identifier: MIT */
/* The INI files that come with trainemu. */
#ifndef LIBEMU_PRESET_H
#define LIBEMU_PRESET_H

#include <dirent.h>

#include "libemu/units.h"

#define EMU_PRESET_WHY_MAX 2048

/* As scandir(), for the presets in @directory. Their names are without ".ini". */
int emu_preset_list(const char *directory, struct dirent ***entries);

/*
 * The path of the preset @name, in any letter case and with spaces for -, in @directory. Free it.
 * NULL, and the cause in @why, if there is none.
 */
char *emu_preset_path(const char *directory, const char *name, char why[EMU_PRESET_WHY_MAX]);

#endif
