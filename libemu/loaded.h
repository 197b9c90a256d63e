/* SPDX-License-Identifier: MIT */
/*
 * What the files that a configuration names hold. Only what times operations loads them: to read a
 * record or a recording must run nobody's plug-in.
 */
#ifndef LIBEMU_LOADED_H
#define LIBEMU_LOADED_H

#include "libemu/whatif/compression.h"
#include "libemu/whatif/plugin.h"

/* Copies of a configuration share it. */
struct emu_loaded {
	unsigned int users;
	struct emu_layer_mix layers;
	struct emu_plugin plugin;
};

/* After emu_config_check(). Prints a line on @errors for each, and returns their number. */
int emu_config_load(struct emu_config *config, FILE *errors);

/* @loaded may be NULL. */
void emu_loaded_get(struct emu_loaded *loaded);
void emu_loaded_put(struct emu_loaded *loaded);

#endif
