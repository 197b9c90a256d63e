// SPDX-License-Identifier: MIT
#include "cli/report/tree.h"

#include <math.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/report/text.h"

struct json_object *add(struct json_object *parent, const char *key, struct json_object *value)
{
	int err = key ? json_object_object_add(parent, key, value) :
			json_object_array_add(parent, value);

	must(err ? NULL : parent);
	return value;
}

struct json_object *add_object(struct json_object *parent, const char *key)
{
	return add(parent, key, must(json_object_new_object()));
}

struct json_object *add_array(struct json_object *parent, const char *key)
{
	return add(parent, key, must(json_object_new_array()));
}

void add_bool(struct json_object *parent, const char *key, bool value)
{
	add(parent, key, must(json_object_new_boolean(value)));
}

void add_number(struct json_object *parent, const char *key, double value, int decimals)
{
	char text[64];

	snprintf(text, sizeof(text), "%.*f", decimals, value);
	add(parent, key, isnan(value) ? NULL : must(json_object_new_double_s(value, text)));
}

void add_count(struct json_object *parent, const char *key, double value)
{
	add_number(parent, key, value, 0);
}

void add_ms(struct json_object *parent, const char *key, double ns)
{
	add_number(parent, key, ns / 1e6, 6);
}

void add_text(struct json_object *parent, const char *key, const char *text)
{
	char *safe = text ? safe_text(text, FOR_JSON) : NULL;

	add(parent, key, safe ? must(json_object_new_string(safe)) : NULL);
	free(safe);
}

void write_tree(FILE *out, struct json_object *root)
{
	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

	fputs(must((void *)json_object_to_json_string_ext(root, style)), out);
	fputc('\n', out);
	json_object_put(root);
}
