/* SPDX-License-Identifier: MIT */
/* Our side of the user's delay plug-in. */
#ifndef LIBEMU_WHATIF_PLUGIN_H
#define LIBEMU_WHATIF_PLUGIN_H

#include "libemu/collective.h"
#include "libemu/trainemu_plugin.h"

#define EMU_PLUGIN_NONSENSE "the plug-in's answer is not a time from 0 to a day"

struct emu_plugin {
	void *library; /* NULL unless it is open */
	const struct trainemu_plugin *calls;
	void *state;
};

/* Returns 0, or -1 with the cause in @why. */
int emu_plugin_open(struct emu_plugin *plugin, const char *path, const char *argument,
		    char why[EMU_WHY_MAX]);
void emu_plugin_close(struct emu_plugin *plugin);

/* Replaces the modelled @time. Returns 0, -ERANGE for nonsense, or -ENOENT if it is not loaded. */
int emu_plugin_time(const struct emu_config *config, const struct emu_op *op,
		    const struct emu_method *method, struct emu_op_time *time);

#endif
