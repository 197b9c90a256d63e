// SPDX-License-Identifier: MIT
#include "libemu/whatif/plugin.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "libemu/loaded.h"
#include "libemu/node.h"

#define MOST_SECONDS 86400

static int greet(struct emu_plugin *plugin, const char *argument, char why[EMU_WHY_MAX])
{
	const struct trainemu_plugin *calls = plugin->calls;
	char cause[EMU_WHY_MAX / 2] = "it gives no reason";

	if (!calls)
		return emu_refuse(why, "it is not a plug-in: it has no symbol trainemu_plugin");
	if (calls->version != TRAINEMU_PLUGIN_VERSION)
		return emu_refuse(why, "it is of version %u, and this trainemu takes version %d",
				  calls->version, TRAINEMU_PLUGIN_VERSION);
	if (!calls->time)
		return emu_refuse(why, "it has no time()");
	if (calls->open && calls->open(argument, &plugin->state, cause, sizeof(cause)))
		return emu_refuse(why, "it refuses to start: %.*s", (int)sizeof(cause), cause);
	return 0;
}

int emu_plugin_open(struct emu_plugin *plugin, const char *path, const char *argument,
		    char why[EMU_WHY_MAX])
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	const char *error = library ? NULL : dlerror() ?: "";

	*plugin = (struct emu_plugin){};
	if (!library)
		return emu_refuse(why, "cannot load the plug-in%s%s",
				  strstr(error, path) == error ? "" : ": ",
				  error + (strstr(error, path) == error ? strlen(path) : 0));
	plugin->calls = dlsym(library, "trainemu_plugin");
	if (greet(plugin, argument ?: "", why)) {
		dlclose(library);
		return -1;
	}
	plugin->library = library;
	return 0;
}

void emu_plugin_close(struct emu_plugin *plugin)
{
	if (!plugin->library)
		return;
	if (plugin->calls->close)
		plugin->calls->close(plugin->state);
	dlclose(plugin->library);
}

int emu_plugin_time(const struct emu_config *config, const struct emu_op *op,
		    const struct emu_method *method, struct emu_op_time *time)
{
	struct emu_placement placement = emu_place(config, op, method->placement);
	const struct trainemu_operation operation = {
		.name = emu_op_name(op->kind),
		.library = emu_library_names[method->library],
		.bytes = op->bytes,
		.ranks = emu_op_paired(op) ? 2 : op->ranks,
		.first = placement.first,
		.stride = placement.stride,
		.world = config->world,
		.ranks_per_node = config->ranks_per_node,
		.rate_bits_per_s = config->rate_bits_per_s,
		.latency_s = config->latency_ns / 1e9,
		.modelled_s = time->all_ns / 1e9,
	};
	double seconds, scale;

	if (!config->loaded || !config->loaded->plugin.library)
		return -ENOENT;
	seconds = config->loaded->plugin.calls->time(config->loaded->plugin.state, &operation);
	if (seconds == operation.modelled_s)
		return 0;
	if (!(seconds >= 0 && seconds <= MOST_SECONDS))
		return -ERANGE;
	/* It keeps the link busy for the same part of its time as in the model. */
	scale = time->all_ns ? fmin(seconds / operation.modelled_s,
				    1e9 * seconds / fmax(time->busy_ns, 1)) :
			       0;
	*time = (struct emu_op_time){ llround(1e9 * seconds), llround(1e9 * seconds),
				      llround(scale * time->link_ns),
				      .busy_ns = llround(scale * time->busy_ns),
				      .algorithm_name = "plug-in" };
	return 0;
}
