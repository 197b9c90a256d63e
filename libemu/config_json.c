// SPDX-License-Identifier: MIT
/* A configuration from and to {section: {key: string}}. */
#include "libemu/config_private.h"

#include <json-c/json.h>

#define ORIGIN "config"

/* Takes over @member, also on failure. */
static int add_member(struct json_object *object, const char *name, struct json_object *member)
{
	if (member && !json_object_object_add(object, name, member))
		return 0;
	json_object_put(member);
	return -1;
}

static int add_setting(const char *section, const char *key, const char *value, void *root)
{
	struct json_object *settings;

	if (!json_object_object_get_ex(root, section, &settings)) {
		settings = json_object_new_object();
		if (add_member(root, section, settings))
			return -1;
	}
	return add_member(settings, key, json_object_new_string(value));
}

struct json_object *emu_config_to_json(const struct emu_config *config)
{
	struct json_object *root = json_object_new_object();

	if (root && !emu_config_visit(config, add_setting, root))
		return root;
	json_object_put(root);
	return NULL;
}

static int read_section(struct emu_config *config, const char *section,
			struct json_object *settings, FILE *errors)
{
	int count = 0;

	if (!json_object_is_type(settings, json_type_object))
		return emu_complain(errors, ORIGIN, "section \"%.40s\" is not an object", section);
	json_object_object_foreach(settings, key, value) {
		if (json_object_is_type(value, json_type_string))
			count += emu_config_set(config, section, key, json_object_get_string(value),
						ORIGIN, errors);
		else
			count += emu_complain(errors, ORIGIN, "%.40s.%.40s is not a string",
					      section, key);
	}
	return count;
}

int emu_config_from_json(struct emu_config *config, struct json_object *json, FILE *errors)
{
	int count = 0;

	if (!json_object_is_type(json, json_type_object))
		return emu_complain(errors, ORIGIN, "expected an object of sections");
	json_object_object_foreach(json, section, settings)
		count += read_section(config, section, settings, errors);
	return count;
}
