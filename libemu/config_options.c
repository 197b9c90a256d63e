// SPDX-License-Identifier: MIT
/* Finding, parsing and spelling the options of the table. */
#include "libemu/config_private.h"

#include <ctype.h>
#include <string.h>

#include "libemu/spelling.h"

#define HINT_MAX 160

const char *emu_option_key(int id)
{
	return emu_options[id].key;
}

int64_t *emu_option_field(void *owner, int id)
{
	return (int64_t *)((char *)owner + emu_options[id].offset);
}

char **emu_option_text(struct emu_config *config, int id)
{
	return emu_options[id].type->text ? (char **)((char *)config + emu_options[id].offset) :
					    NULL;
}

void emu_peer_config_init(struct emu_peer_config *peer, int64_t first, int64_t last)
{
	*peer = (struct emu_peer_config){ .first = first, .last = last };
	for (int id = EMU_NR_GLOBAL_OPTIONS; id < EMU_NR_OPTIONS; id++)
		*emu_option_field(peer, id) = emu_options[id].initial;
}

void emu_config_init(struct emu_config *config)
{
	*config = (struct emu_config){ 0 };
	for (int id = 0; id < EMU_NR_GLOBAL_OPTIONS; id++)
		if (!emu_options[id].type->text)
			*emu_option_field(config, id) = emu_options[id].initial;
}

/* In @section if it is there, or else in the first that has it. */
static int find_key(const char *section, const char *key)
{
	int elsewhere = -1;

	for (int id = EMU_NR_OPTIONS - 1; id >= 0; id--) {
		if (strcasecmp(emu_options[id].key, key) != 0)
			continue;
		if (section && !strcmp(emu_options[id].section, section))
			return id;
		elsewhere = id;
	}
	return elsewhere;
}

static const char *suggest_key(const char *section, const char *key, char hint[HINT_MAX])
{
	const char *keys[EMU_NR_OPTIONS];
	size_t n = 0;

	for (int id = 0; id < EMU_NR_OPTIONS; id++) {
		if (!strcmp(emu_options[id].section, section))
			keys[n++] = emu_options[id].key;
	}
	return emu_suggest(key, keys, n, hint, HINT_MAX);
}

int emu_option_find(const char *section, const char *key, char why[EMU_WHY_MAX])
{
	char home[HINT_MAX] = "", hint[HINT_MAX];
	int id = find_key(section, key);

	if (id >= 0 && section && !strcmp(emu_options[id].section, section))
		return id;
	if (!strcasecmp(key, "dp"))
		return emu_refuse(
			why, "dp cannot be set; it is what tp, cp, ep and pp leave of the world");
	if (id >= 0)
		snprintf(home, sizeof(home), " (it belongs in [%s%s])", emu_options[id].section,
			 id < EMU_NR_GLOBAL_OPTIONS ? "" : " N");
	if (!section)
		return emu_refuse(why, "key \"%.40s\" has no section%s", key, home);
	/* A hint even for another section's key: netem's users write delay for a link's latency. */
	return emu_refuse(why, "unknown key \"%.40s\" in [%s]%s; %s", key, section, home,
			  suggest_key(section, key, hint));
}

static int parse_word(const struct emu_option *option, const char *text, int64_t *value,
		      char why[EMU_WHY_MAX])
{
	char hint[HINT_MAX];

	for (int64_t i = 0; i <= option->max; i++) {
		if (!strcasecmp(text, option->type->words[i])) {
			*value = i;
			return 0;
		}
	}
	return emu_refuse(
		why, "\"%.40s\" is unknown; %s", text,
		emu_suggest(text, option->type->words, option->max + 1, hint, sizeof(hint)));
}

static int parse_auto(const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	if (strcasecmp(text, "auto") != 0)
		return emu_refuse(why, "\"%.40s\" is neither \"auto\" nor a number with a unit",
				  text);
	*value = EMU_AUTO;
	return 0;
}

int emu_option_parse(int id, const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	const struct emu_option *option = &emu_options[id];
	const struct emu_option_type *type = option->type;
	char min[EMU_UNIT_MAX], max[EMU_UNIT_MAX];

	if (!*text)
		return emu_refuse(why, "has no value");
	if (type->words)
		return parse_word(option, text, value, why);
	if (type->may_be_auto && isalpha((unsigned char)*text))
		return parse_auto(text, value, why);
	if (type->parse(text, value, why))
		return -1;
	if (*value < option->min || *value > option->max)
		return emu_refuse(why, "\"%.40s\" is out of range (%s to %s)", text,
				  type->format(option->min, min), type->format(option->max, max));
	return 0;
}

const char *emu_option_spell(int id, int64_t value, char text[EMU_UNIT_MAX])
{
	const struct emu_option *option = &emu_options[id];

	if (value == EMU_AUTO && id < EMU_NR_GLOBAL_OPTIONS)
		return "auto";
	if (value < option->min)
		return NULL;
	return option->type->words ? option->type->words[value] : option->type->format(value, text);
}

static const char *spell(int id, const void *owner, char text[EMU_UNIT_MAX])
{
	const void *field = (const char *)owner + emu_options[id].offset;

	if (emu_options[id].type->text)
		return *(const char *const *)field;
	return emu_option_spell(id, *(const int64_t *)field, text);
}

const char *emu_config_text(const struct emu_config *config, const char *section, const char *key,
			    char text[EMU_UNIT_MAX])
{
	char why[EMU_WHY_MAX];
	int id = emu_option_find(section, key, why);

	return id >= 0 && id < EMU_NR_GLOBAL_OPTIONS ? spell(id, config, text) : NULL;
}

static int visit_option(int id, const char *section, const void *owner, emu_setting_visitor *visit,
			void *context)
{
	char text[EMU_UNIT_MAX];
	const char *value = spell(id, owner, text);

	return value ? visit(section, emu_options[id].key, value, context) : 0;
}

int emu_config_visit(const struct emu_config *config, emu_setting_visitor *visit, void *context)
{
	char name[EMU_SECTION_MAX], text[EMU_UNIT_MAX];
	int err = 0;

	for (int id = 0; id < EMU_NR_GLOBAL_OPTIONS && !err; id++)
		err = visit_option(id, emu_options[id].section, config, visit, context);
	for (size_t i = 0; i < config->nr_peers && !err; i++) {
		const struct emu_peer_config *peer = &config->peers[i];

		emu_section_spell(
			&(struct emu_section){ "peer", peer->first, peer->last, EMU_AUTO }, name);
		for (int id = EMU_NR_GLOBAL_OPTIONS; id < EMU_NR_OPTIONS && !err; id++)
			err = visit_option(id, name, peer, visit, context);
	}
	for (size_t i = 0; i < config->nr_changes && !err; i++) {
		const struct emu_change *change = &config->changes[i];
		const char *value, *key = emu_change_spell(change, &value, text);

		emu_section_spell(
			&(struct emu_section){ NULL, change->first, change->last, change->at_ns },
			name);
		err = visit(name, key, value, context);
	}
	return err;
}
