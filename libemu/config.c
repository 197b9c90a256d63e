// SPDX-License-Identifier: MIT
/* Laying settings over one another, and checking that the result makes sense. */
#include "libemu/config_private.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/text.h"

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
	free(config->peers);
	config->origins = NULL;
	config->peers = NULL;
	config->nr_peers = 0;
}

int emu_config_copy(struct emu_config *copy, const struct emu_config *config)
{
	*copy = *config;
	copy->origins = NULL;
	copy->peers = calloc(config->nr_peers + 1, sizeof(*copy->peers));
	if (!copy->peers)
		copy->nr_peers = 0;
	for (size_t i = 0; i < copy->nr_peers; i++)
		copy->peers[i] = config->peers[i];
	return copy->peers ? 0 : -1;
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

int emu_config_apply(struct emu_config *config, const struct emu_section *section, int id,
		     const char *text, const char *origin, FILE *errors)
{
	char why[EMU_WHY_MAX];
	int64_t parsed;
	const int64_t *value = emu_option_parse(id, text, &parsed, why) ? NULL : &parsed;
	int err;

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

/* Ends a message about a clash with the world. */
static const char *describe_world(const struct emu_config *config,
				  const struct emu_origins *origins, char text[EMU_WHY_MAX])
{
	const char *where = origins->where[EMU_OPTION_WORLD];

	snprintf(text, EMU_WHY_MAX, "world = %" PRId64 "%s%.200s%s", config->world,
		 where ? " (" : "", where ?: "", where ? ")" : "");
	return text;
}

static int check_groups(const struct emu_config *config, const struct emu_origins *origins,
			const char *world, FILE *errors)
{
	int blamed =
		config->pp > 1 && config->world % config->tp == 0 ? EMU_OPTION_PP : EMU_OPTION_TP;
	int count = 0;

	if (!origins->refused[EMU_OPTION_RANKS_PER_NODE] && config->world % config->ranks_per_node)
		count += emu_complain(errors, origins->where[EMU_OPTION_RANKS_PER_NODE],
				      "ranks_per_node = %" PRId64 " does not divide %s",
				      config->ranks_per_node, world);
	if (!origins->refused[blamed] && config->world % (config->tp * config->pp))
		count += emu_complain(errors, origins->where[blamed],
				      "tp * pp = %" PRId64 " * %" PRId64 " does not divide %s",
				      config->tp, config->pp, world);
	else if (!origins->refused[blamed] &&
		 config->world / (config->tp * config->pp) % (config->cp * config->ep))
		count += emu_complain(
			errors, origins->where[config->ep > 1 ? EMU_OPTION_EP : EMU_OPTION_CP],
			"tp * cp * ep * pp = %" PRId64 " * %" PRId64 " * %" PRId64 " * %" PRId64
			" does not divide %s",
			config->tp, config->cp, config->ep, config->pp, world);
	return count;
}

static int check_peer(const struct emu_config *config, int64_t rank, const char *origin,
		      const char *world, FILE *errors)
{
	if (rank < config->world)
		return 0;
	return emu_complain(errors, origin,
			    "peer %" PRId64 " is outside ranks 0 to %" PRId64 " of %s", rank,
			    config->world - 1, world);
}

static int check_peers(const struct emu_config *config, const struct emu_origins *origins,
		       const char *world, FILE *errors)
{
	int count = 0;

	for (size_t i = 0; i < origins->nr_peers; i++)
		count += check_peer(config, origins->peers[i].last, origins->peers[i].where, world,
				    errors);
	/* Ranges that a program filled in by itself have no origin. */
	if (!count && config->nr_peers)
		count += check_peer(config, config->peers[config->nr_peers - 1].last, NULL, world,
				    errors);
	return count;
}

int emu_config_check(const struct emu_config *config, FILE *errors)
{
	static const struct emu_origins unknown;
	const struct emu_origins *origins = config->origins ?: &unknown;
	char world[EMU_WHY_MAX];
	int count;

	if (origins->refused[EMU_OPTION_WORLD])
		return 0;
	if (!config->world)
		return emu_complain(errors, NULL,
				    "the number of ranks is missing; give "
				    "--world N, or world = N in [cluster]");
	describe_world(config, origins, world);
	count = check_groups(config, origins, world, errors);
	return count + check_peers(config, origins, world, errors);
}
