// SPDX-License-Identifier: MIT
#include "libemu/predict/keys.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/ini.h"
#include "libemu/spelling.h"

#define MAX_NAMES 64

struct reading {
	const struct emu_keys *keys;
	void *object;
	const char *name;
	char *why;
	bool begun, ours, failed;
	uint64_t seen;
};

const struct emu_choice emu_switch_choices[] = {
	{ "off", 0 }, { "on", 1 },    { "0", 0 },    { "1", 1 }, { "no", 0 },
	{ "yes", 1 }, { "false", 0 }, { "true", 1 }, {},
};

static const struct unit {
	int (*parse)(const char *text, int64_t *value, char why[EMU_WHY_MAX]);
	const char *(*format)(int64_t value, char text[EMU_UNIT_MAX]);
	double scale;
} units[] = {
	[EMU_KEY_COUNT] = { emu_parse_count, emu_format_count, 1 },
	[EMU_KEY_NUMBER] = { emu_parse_factor, emu_format_factor, EMU_ONCE },
	[EMU_KEY_SHARE] = { emu_parse_share, emu_format_share, EMU_WHOLE },
	[EMU_KEY_TIME] = { emu_parse_time, emu_format_time, 1e9 },
	[EMU_KEY_SIZE] = { emu_parse_size, emu_format_size, 1 },
	[EMU_KEY_RATE] = { emu_parse_rate, emu_format_rate, 8 },
};

const char *emu_choice_name(const struct emu_choice *choices, int64_t value)
{
	while (choices->name && choices->value != value)
		choices++;
	return choices->name ?: "auto";
}

static void store(const struct emu_key *key, void *object, double value)
{
	if (key->kind >= EMU_KEY_NUMBER)
		*emu_key_number(key, object) = value;
	else
		*emu_key_integer(key, object) = (int64_t)value;
}

void emu_keys_init(const struct emu_keys *keys, void *object)
{
	for (const struct emu_key *key = keys->keys; key->name; key++) {
		if (key->kind == EMU_KEY_NAME)
			memset((char *)object + key->offset, 0, EMU_NAME_MAX);
		else
			store(key, object, key->initial);
	}
}

const struct emu_key *emu_key_find(const struct emu_keys *keys, const char *name,
				   char why[EMU_WHY_MAX])
{
	const char *names[MAX_NAMES], *nearest;
	size_t count = 0;

	for (const struct emu_key *key = keys->keys; key->name; key++) {
		if (emu_same_name(key->name, name))
			return key;
		names[count++] = key->name;
	}
	nearest = emu_nearest(name, names, count);
	emu_refuse(why, "[%s] has no key \"%.40s\"%s%s%s", keys->section, name,
		   nearest ? "; did you mean \"" : "", nearest ?: "", nearest ? "\"?" : "");
	return NULL;
}

static int choose(const struct emu_key *key, const char *text, int64_t *value,
		  char why[EMU_WHY_MAX])
{
	char advice[EMU_WHY_MAX / 2];
	const char *names[MAX_NAMES];
	size_t count = 0;

	for (const struct emu_choice *choice = key->choices; choice->name; choice++) {
		*value = choice->value;
		if (emu_same_name(choice->name, text))
			return 0;
		if (emu_choice_name(key->choices, choice->value) == choice->name)
			names[count++] = choice->name;
	}
	return emu_refuse(why, "%s \"%.40s\" is unknown; %s", key->name, text,
			  emu_suggest(text, names, count, advice, sizeof(advice)));
}

static int choose_several(const struct emu_key *key, const char *text, int64_t *set,
			  char why[EMU_WHY_MAX])
{
	*set = 0;
	for (size_t length; *(text += strspn(text, " ,")); text += length) {
		char word[EMU_NAME_MAX];
		int64_t value = 0;

		length = strcspn(text, " ,");
		snprintf(word, sizeof(word), "%.*s", (int)length, text);
		if (choose(key, word, &value, why))
			return -1;
		*set |= INT64_C(1) << value;
	}
	return 0;
}

static int parse_quantity(const struct emu_key *key, void *object, const char *text,
			  char why[EMU_WHY_MAX])
{
	const struct unit *unit = &units[key->kind];
	char cause[EMU_WHY_MAX], least[EMU_UNIT_MAX], most[EMU_UNIT_MAX];
	int64_t low = llround(key->least * unit->scale), high = llround(key->most * unit->scale);
	int64_t value;

	if (unit->parse(text, &value, cause))
		return emu_refuse(why, "%s: %.200s", key->name, cause);
	if (value < low || value > high)
		return emu_refuse(why, "%s must be from %s to %s, not %.40s", key->name,
				  unit->format(low, least), unit->format(high, most), text);
	store(key, object, (double)value / unit->scale);
	return 0;
}

int emu_key_parse(const struct emu_key *key, void *object, const char *text, char why[EMU_WHY_MAX])
{
	int64_t value = EMU_AUTO;

	if (key->kind == EMU_KEY_NAME) {
		snprintf((char *)object + key->offset, EMU_NAME_MAX, "%s", text);
		return 0;
	}
	if (key->initial != EMU_AUTO || strcasecmp(text, "auto") != 0) {
		if (!key->choices)
			return parse_quantity(key, object, text, why);
		if ((key->kind == EMU_KEY_SET ? choose_several : choose)(key, text, &value, why))
			return -1;
	}
	store(key, object, (double)value);
	return 0;
}

int emu_keys_set(const struct emu_keys *keys, void *object, const char *name, const char *text,
		 char why[EMU_WHY_MAX])
{
	const struct emu_key *key = emu_key_find(keys, name, why);

	return key ? emu_key_parse(key, object, text, why) : -1;
}

static int enter(struct reading *reading, const char *section, char why[EMU_WHY_MAX])
{
	size_t length = strcspn(section, " .");
	const char *name = section + length + strspn(section + length, " .");
	bool kind = length == strlen(reading->keys->section) &&
		    !strncasecmp(section, reading->keys->section, length);

	reading->begun = true;
	reading->ours = kind && emu_same_name(name, reading->name ?: "");
	if (!reading->name && !reading->ours)
		return emu_refuse(why, "expected [%s], not [%.40s]", reading->keys->section,
				  section);
	if (reading->name && (!*name || (strncasecmp(section, "gpu", length) != 0 &&
					 strncasecmp(section, "stack", length) != 0)))
		return emu_refuse(why, "expected [gpu NAME] or [stack NAME], not [%.40s]", section);
	return 0;
}

static int take_line(struct reading *reading, const struct emu_ini_line *line,
		     char why[EMU_WHY_MAX])
{
	const struct emu_key *key;
	uint64_t bit;

	if (line->fault)
		return emu_refuse(why, "%s", line->fault);
	if (line->section)
		return enter(reading, line->section, why);
	if (!reading->begun)
		return emu_refuse(why, "%.40s comes before [%s]", line->key,
				  reading->keys->section);
	if (!reading->ours)
		return 0;
	key = emu_key_find(reading->keys, line->key, why);
	if (!key)
		return -1;
	bit = UINT64_C(1) << (key - reading->keys->keys);
	if (reading->seen & bit)
		return emu_refuse(why, "%s is given twice", key->name);
	reading->seen |= bit;
	return emu_key_parse(key, reading->object, line->value, why);
}

static bool visit(const struct emu_ini_line *line, void *context)
{
	struct reading *reading = context;
	char cause[EMU_WHY_MAX];

	if (take_line(reading, line, cause))
		reading->failed = emu_refuse(reading->why, "line %u: %.230s", line->number, cause);
	return !reading->failed;
}

int emu_keys_read(const struct emu_keys *keys, void *object, const char *path, const char *name,
		  char why[EMU_WHY_MAX])
{
	struct reading reading = { .keys = keys, .object = object, .name = name, .why = why };

	if (emu_ini_walk(path, visit, &reading, why) || reading.failed)
		return -1;
	return __builtin_popcountll(reading.seen);
}

static const char *spell_set(const struct emu_key *key, int64_t set, char text[EMU_VALUE_MAX])
{
	int length = 0;

	*text = '\0';
	for (int bit = 0; set >> bit; bit++)
		if (set >> bit & 1)
			length += snprintf(text + length, EMU_VALUE_MAX - length, "%s%s",
					   length ? " " : "", emu_choice_name(key->choices, bit));
	return text;
}

const char *emu_key_text(const struct emu_key *key, const void *object, char text[EMU_VALUE_MAX])
{
	const struct unit *unit = &units[key->kind];
	int64_t value;

	if (key->kind == EMU_KEY_NAME)
		return (const char *)object + key->offset;
	if (key->kind >= EMU_KEY_NUMBER)
		return unit->format(llround(*emu_key_number(key, object) * unit->scale), text);
	value = *emu_key_integer(key, object);
	if (key->kind == EMU_KEY_SET)
		return spell_set(key, value, text);
	if (key->kind == EMU_KEY_CHOICE)
		return emu_choice_name(key->choices, value);
	return value == EMU_AUTO ? "auto" : unit->format(value, text);
}
