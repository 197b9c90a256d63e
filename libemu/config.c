// SPDX-License-Identifier: MIT
/* Laying settings over one another. */
#include "libemu/config_private.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libemu/text.h"
#include "libemu/loaded.h"
#include "libemu/ini.h"

int emu_complain(FILE *errors, const char *origin, const char *format, ...)
{
	char text[4 * EMU_WHY_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (origin) {
		emu_text_print(errors, origin);
		fputs(": ", errors);
	}
	emu_text_print(errors, text);
	fputc('\n', errors);
	return 1;
}

void emu_config_free(struct emu_config *config)
{
	struct emu_origins *origins = config->origins;

	if (origins) {
		for (int id = 0; id < EMU_NR_GLOBAL_OPTIONS; id++)
			free(origins->where[id]);
		for (size_t i = 0; i < origins->nr_peers; i++)
			free(origins->peers[i].where);
		free(origins->peers);
		free(origins);
	}
	for (int id = 0; id < EMU_NR_GLOBAL_OPTIONS; id++) {
		if (emu_option_text(config, id)) {
			free(*emu_option_text(config, id));
			*emu_option_text(config, id) = NULL;
		}
	}
	emu_loaded_put(config->loaded);
	free(config->peers);
	free(config->changes);
	config->loaded = NULL;
	config->origins = NULL;
	config->peers = NULL;
	config->changes = NULL;
	config->nr_peers = config->nr_changes = 0;
}

static void *duplicate(const void *array, size_t *count, size_t size)
{
	void *copy = calloc(*count + 1, size);

	if (!copy)
		*count = 0;
	return *count ? memcpy(copy, array, *count * size) : copy;
}

int emu_config_copy(struct emu_config *copy, const struct emu_config *config)
{
	bool whole = true;

	*copy = *config;
	copy->origins = NULL;
	emu_loaded_get(copy->loaded);
	for (int id = 0; id < EMU_NR_GLOBAL_OPTIONS; id++) {
		char **text = emu_option_text(copy, id);

		if (text && *text && !(*text = strdup(*text)))
			whole = false;
	}
	copy->peers = duplicate(config->peers, &copy->nr_peers, sizeof(*copy->peers));
	copy->changes = duplicate(config->changes, &copy->nr_changes, sizeof(*copy->changes));
	return whole && copy->peers && copy->changes ? 0 : -1;
}

static struct emu_origins *origins_of(struct emu_config *config)
{
	if (!config->origins)
		config->origins = calloc(1, sizeof(*config->origins));
	return config->origins;
}

void emu_config_excuse_world(struct emu_config *config)
{
	if (!config->world && origins_of(config))
		config->origins->refused[EMU_OPTION_WORLD] = true;
}

/* @value is NULL if it was refused. Returns 0, or -1 without memory. */
static int store_global(struct emu_config *config, int id, const int64_t *value, const char *origin)
{
	struct emu_origins *origins = config->origins;

	free(origins->where[id]);
	origins->where[id] = origin ? strdup(origin) : NULL;
	origins->refused[id] = !value;
	if (value)
		*emu_option_field(config, id) = *value;
	return origin && !origins->where[id] ? -1 : 0;
}

static int store_peers(struct emu_config *config, const struct emu_section *section, int id,
		       const int64_t *value)
{
	if (!value || section->first > section->last)
		return 0;
	return emu_config_lay_peers(config, section->first, section->last, id, *value);
}

/* Whether the ranks exist is known only after the last layer. */
static int note_ranks(struct emu_config *config, int64_t last, const char *origin)
{
	struct emu_origins *origins = origins_of(config);
	struct emu_peer_origin *peers;

	if (!origins)
		return -1;
	peers = reallocarray(origins->peers, origins->nr_peers + 1, sizeof(*peers));
	if (!peers)
		return -1;
	origins->peers = peers;
	peers[origins->nr_peers++] =
		(struct emu_peer_origin){ last, origin ? strdup(origin) : NULL };
	return 0;
}

int emu_config_enter(struct emu_config *config, const char *text, struct emu_section *section,
		     const char *origin, FILE *errors)
{
	char why[EMU_WHY_MAX];

	if (emu_section_parse(text, section, why))
		return emu_complain(errors, origin, "%s", why);
	if (section->first <= section->last && note_ranks(config, section->last, origin))
		return emu_complain(errors, origin, "out of memory");
	return 0;
}

/* The daemon and a later reader have other working folders, so paths are kept whole. */
static int apply_text(struct emu_config *config, int id, const char *text, const char *origin,
		      FILE *errors)
{
	bool relative = emu_options[id].type->path && *text && *text != '/';
	char *folder = relative ? getcwd(NULL, 0) : NULL, *whole = NULL;
	int count = 0;

	if (*text && ((relative && !folder) ||
		      asprintf(&whole, "%s%s%s", folder ?: "", folder ? "/" : "", text) < 0))
		count = emu_complain(errors, origin, "%s cannot be kept: %m", emu_option_key(id));
	else if (whole && !emu_ini_can_hold(whole))
		count = emu_complain(
			errors, origin,
			"%s \"%.200s\" cannot stand in an INI file, which takes 900 bytes and none of ; # \" ' \\",
			emu_option_key(id), whole);
	if (!count) {
		free(*emu_option_text(config, id));
		*emu_option_text(config, id) = whole;
	} else {
		free(whole);
	}
	free(folder);
	return count;
}

static int apply_change(struct emu_config *config, const struct emu_section *section, int id,
			const char *text, const char *origin, FILE *errors)
{
	struct emu_change change = { section->at_ns, section->first, section->last, id, 0 };
	char why[EMU_WHY_MAX];

	if (emu_option_parse(id, text, &change.value, why) ||
	    emu_config_add_change(config, &change, why))
		return emu_complain(errors, origin, "%s %s", emu_option_key(id), why);
	return 0;
}

int emu_config_apply(struct emu_config *config, const struct emu_section *section, int id,
		     const char *text, const char *origin, FILE *errors)
{
	char why[EMU_WHY_MAX];
	const int64_t *value;
	int64_t parsed;
	int err;

	if (section->at_ns != EMU_AUTO)
		return apply_change(config, section, id, text, origin, errors);
	if (emu_options[id].type->text)
		return apply_text(config, id, text, origin, errors);
	value = emu_option_parse(id, text, &parsed, why) ? NULL : &parsed;
	if (!origins_of(config))
		err = -1;
	else if (id < EMU_NR_GLOBAL_OPTIONS)
		err = store_global(config, id, value, origin);
	else
		err = store_peers(config, section, id, value);
	if (!value)
		return emu_complain(errors, origin, "%s %s", emu_option_key(id), why);
	return err ? emu_complain(errors, origin, "out of memory") : 0;
}

int emu_config_set(struct emu_config *config, const char *section, const char *key,
		   const char *value, const char *origin, FILE *errors)
{
	struct emu_section parsed;
	char why[EMU_WHY_MAX];
	int count, id;

	count = emu_config_enter(config, section, &parsed, origin, errors);
	if (!parsed.name)
		return count;
	id = emu_option_find(parsed.name, key, why);
	if (id < 0)
		return count + emu_complain(errors, origin, "%s", why);
	return count + emu_config_apply(config, &parsed, id, value, origin, errors);
}

bool emu_config_given(const struct emu_config *config, const char *section, const char *key)
{
	char why[EMU_WHY_MAX];
	int id = emu_option_find(section, key, why);

	return id >= 0 && id < EMU_NR_GLOBAL_OPTIONS && config->origins &&
	       config->origins->where[id];
}
