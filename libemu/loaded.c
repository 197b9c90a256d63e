// SPDX-License-Identifier: MIT
#include "libemu/loaded.h"

#include <stdlib.h>

#include "libemu/config_private.h"

int emu_config_load(struct emu_config *config, FILE *errors)
{
	char why[EMU_WHY_MAX];
	int count = 0;

	emu_loaded_put(config->loaded);
	config->loaded = calloc(1, sizeof(*config->loaded));
	if (!config->loaded)
		return emu_complain(errors, NULL, "out of memory");
	config->loaded->users = 1;
	if (config->compression.layers &&
	    emu_layers_read(&config->compression, &config->loaded->layers, why))
		count += emu_complain(errors, config->compression.layers, "%s", why);
	if (config->plugin_path && emu_plugin_open(&config->loaded->plugin, config->plugin_path,
						   config->plugin_argument, why))
		count += emu_complain(errors, config->plugin_path, "%s", why);
	return count;
}

void emu_loaded_get(struct emu_loaded *loaded)
{
	if (loaded)
		loaded->users++;
}

void emu_loaded_put(struct emu_loaded *loaded)
{
	if (!loaded || --loaded->users)
		return;
	emu_plugin_close(&loaded->plugin);
	free(loaded);
}
