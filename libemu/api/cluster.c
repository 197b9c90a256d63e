// SPDX-License-Identifier: MIT
/* The public functions that describe a cluster. */
#include "libemu/api/api.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/config_private.h"
#include "libemu/loaded.h"
#include "libemu/preset.h"

/* Lays settings over @config. Returns 0 or a negative errno. */
typedef int layer(struct emu_config *config, const char *name, const char *value, FILE *errors);

struct trainemu_cluster *trainemu_cluster_new(void)
{
	struct trainemu_cluster *cluster = calloc(1, sizeof(*cluster));

	if (cluster)
		emu_config_init(&cluster->given);
	return cluster;
}

static void unresolve(struct trainemu_cluster *cluster)
{
	emu_config_free(&cluster->config);
	cluster->resolved = false;
}

void trainemu_cluster_free(struct trainemu_cluster *cluster)
{
	if (!cluster)
		return;
	unresolve(cluster);
	emu_config_free(&cluster->given);
	free(cluster->causes);
	free(cluster);
}

int emu_api_resolve(struct trainemu_cluster *cluster, FILE *errors)
{
	struct emu_config *config = &cluster->config;

	if (cluster->resolved)
		return 0;
	if (!cluster->given.world) {
		fputs("the number of ranks is missing; set cluster.world", errors);
		return -EINVAL;
	}
	unresolve(cluster);
	if (emu_config_copy(config, &cluster->given))
		return -ENOMEM;
	if (emu_config_check(config, errors) || emu_config_load(config, errors))
		return -EINVAL;
	if (emu_config_advance(config, 0))
		return -ENOMEM;
	cluster->resolved = true;
	return 0;
}

/* On a copy, since a file's valid lines are applied even if others are not. */
static int lay(struct trainemu_cluster *cluster, layer *apply, const char *name, const char *value)
{
	struct emu_config copy;
	FILE *errors;
	int err;

	if (!cluster || !name || !value)
		return emu_api_refuse_null(cluster);
	errors = emu_api_enter(cluster);
	if (!errors)
		return -ENOMEM;
	err = emu_config_copy(&copy, &cluster->given) ? -ENOMEM : apply(&copy, name, value, errors);
	emu_config_free(err ? &copy : &cluster->given);
	if (!err) {
		cluster->given = copy;
		unresolve(cluster);
	}
	return emu_api_leave(cluster, errors, err);
}

static int lay_file(struct emu_config *config, const char *path, const char *unused, FILE *errors)
{
	(void)unused;
	return emu_config_read(config, path, errors) ? -EINVAL : 0;
}

static int lay_preset(struct emu_config *config, const char *name, const char *unused, FILE *errors)
{
	char why[EMU_PRESET_WHY_MAX], *directory = emu_api_fabrics(), *path;
	int err = -EINVAL;

	if (!directory)
		return -ENOMEM;
	path = emu_preset_path(directory, name, why);
	if (path)
		err = lay_file(config, path, unused, errors);
	else
		emu_complain(errors, NULL, "%s", why);
	free(path);
	free(directory);
	return err;
}

static int lay_setting(struct emu_config *config, const char *name, const char *value, FILE *errors)
{
	const char *dot = strrchr(name, '.');
	char *section;
	int count;

	if (!dot) {
		emu_complain(errors, name, "expected SECTION.KEY, such as link.mtu");
		return -EINVAL;
	}
	section = strndup(name, dot - name);
	if (!section)
		return -ENOMEM;
	count = emu_config_set(config, section, dot + 1, value, name, errors);
	free(section);
	return count ? -EINVAL : 0;
}

int trainemu_cluster_preset(struct trainemu_cluster *cluster, const char *name)
{
	return lay(cluster, lay_preset, name, "");
}

int trainemu_cluster_read(struct trainemu_cluster *cluster, const char *path)
{
	return lay(cluster, lay_file, path, "");
}

int trainemu_cluster_set(struct trainemu_cluster *cluster, const char *name, const char *value)
{
	return lay(cluster, lay_setting, name, value);
}
