/* SPDX-License-Identifier: MIT */
/* Builds and reads JSON documents. Building ends the process without memory. */
#ifndef CLI_REPORT_TREE_H
#define CLI_REPORT_TREE_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

/* A NULL @value is JSON's null. A NULL @key appends to an array. Returns @value. */
struct json_object *add(struct json_object *parent, const char *key, struct json_object *value);
struct json_object *add_object(struct json_object *parent, const char *key);
struct json_object *add_array(struct json_object *parent, const char *key);
void add_bool(struct json_object *parent, const char *key, bool value);
/* Here and in the next two, NAN is null. */
void add_number(struct json_object *parent, const char *key, double value, int decimals);
void add_count(struct json_object *parent, const char *key, double value);
void add_ms(struct json_object *parent, const char *key, double ns);
void add_text(struct json_object *parent, const char *key, const char *text);

/* Frees @root. */
void write_tree(FILE *out, struct json_object *root);

/* These take any value, NULL too, and give NULL, 0 or "" for what is missing or of another type. */
struct json_object *member_of(struct json_object *object, const char *key);
struct json_object *item_of(struct json_object *array, size_t index);
size_t length_of(struct json_object *array);
const char *text_in(struct json_object *object, const char *key);
/* Also 0 for a number that is negative, or beyond any count or time. */
double number_of(struct json_object *value);
double number_in(struct json_object *object, const char *key);

#endif
