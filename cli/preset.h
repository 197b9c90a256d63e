/* SPDX-License-Identifier: MIT */
/* The INI files that come with trainemu. */
#ifndef CLI_PRESET_H
#define CLI_PRESET_H

#include "libemu/units.h"

#define PRESET_WHY_MAX 2048

/*
 * The path of the preset @name, in any letter case and with spaces for -, in the installed @folder.
 * Free it. NULL, and the cause in @why, if there is none.
 */
char *preset_path(const char *folder, const char *name, char why[PRESET_WHY_MAX]);

#endif
