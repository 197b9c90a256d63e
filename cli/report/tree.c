// SPDX-License-Identifier: MIT
#include "cli/report/tree.h"

#include <math.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/report/text.h"

#define MAX_NUMBER 1e18

struct json_object *add(struct json_object *parent, const char *key, struct json_object *value)
{
	int err = key ? json_object_object_add(parent, key, value) :
			json_object_array_add(parent, value);

	must_succeed(!err);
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

struct json_object *member_of(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

size_t length_of(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct json_object *item_of(struct json_object *array, size_t index)
{
	return index < length_of(array) ? json_object_array_get_idx(array, index) : NULL;
}

const char *text_in(struct json_object *object, const char *key)
{
	struct json_object *value = member_of(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

double number_of(struct json_object *value)
{
	double number = json_object_get_double(value);
	bool numeric = json_object_is_type(value, json_type_int) ||
		       json_object_is_type(value, json_type_double);

	return numeric && number > 0 && number < MAX_NUMBER ? number : 0;
}

double number_in(struct json_object *object, const char *key)
{
	return number_of(member_of(object, key));
}
