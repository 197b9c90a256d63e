/* SPDX-License-Identifier: MIT */
/* The presets that were installed with this program. */
#ifndef CLI_PRESET_H
#define CLI_PRESET_H

#include "libemu/preset.h"

/* As emu_preset_path(), in the installed @folder. */
char *preset_path(const char *folder, const char *name, char why[EMU_PRESET_WHY_MAX]);

#endif
