// SPDX-License-Identifier: MIT
/* The public function that times an operation. */
#include "libemu/api/api.h"

#include <errno.h>
#include <strings.h>

#include "libemu/config_private.h"
#include "libemu/lone.h"
#include "libemu/spelling.h"
#include "libemu/stragglers.h"
#include "libemu/whatif/plugin.h"

/* Returns the index of @name, or -1. */
static int choose(const char *what, const char *name, const char *const *names, int count,
		  FILE *errors)
{
	char advice[EMU_WHY_MAX];

	for (int i = 0; i < count; i++)
		if (!strcasecmp(name, names[i]))
			return i;
	emu_complain(errors, NULL, "unknown %s \"%.40s\"; %s", what, name,
		     emu_suggest(name, names, count, advice, sizeof(advice)));
	return -1;
}

static int time_operation(const struct emu_config *config, enum emu_library library,
			  const char *name, uint64_t bytes, double *seconds, FILE *errors)
{
	struct emu_op op = emu_lone_op(config, library, emu_op_from_name(name), bytes);
	const struct emu_method method = { .library = library };
	struct emu_op_time time;
	int err = op.bytes > INT64_MAX ? -E2BIG : emu_collective_time(config, &op, &method, &time);

	if (err == -E2BIG)
		fputs("that size is too large to be modelled on this cluster", errors);
	else if (err == -ENOTSUP)
		fprintf(errors, "%s cannot run %s on this cluster", emu_library_names[library],
			name);
	else if (err == -ERANGE)
		emu_complain(errors, config->plugin_path, EMU_PLUGIN_NONSENSE);
	else if (!err)
		*seconds = (time.all_ns + emu_stragglers_mean_wait(config, &op, method.placement)) /
			   1e9;
	return err;
}

int trainemu_collective_time(struct trainemu_cluster *cluster, const char *library,
			     const char *operation, uint64_t bytes, double *seconds)
{
	int err, whose, kind;
	FILE *errors;

	if (!cluster || !library || !operation || !seconds)
		return emu_api_refuse_null(cluster);
	errors = emu_api_enter(cluster);
	if (!errors)
		return -ENOMEM;
	whose = choose("library", library, emu_library_names, EMU_LIBRARIES, errors);
	kind = choose("operation", operation, emu_lone_names, EMU_LONE_KINDS, errors);
	err = whose < 0 || kind < 0 ? -EINVAL : emu_api_resolve(cluster, errors);
	if (!err)
		err = time_operation(&cluster->config, whose, emu_lone_names[kind], bytes, seconds,
				     errors);
	return emu_api_leave(cluster, errors, err);
}
