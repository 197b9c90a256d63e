// SPDX-License-Identifier: MIT
/* Takes a record apart into lines of JSON, and gets what it can from a damaged one. */
#include "libemu/analysis/record.h"

#include <errno.h>
#include <json-c/json.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/analysis/gpu_waits.h"
#include "libemu/analysis/record_line.h"
#include "libemu/analysis/record_order.h"

#define BOM "\ufeff"
#define BLANKS " \t\r\n"
#define LINE_START "{\"type\""

struct reader {
	struct emu_record *record;
	struct json_tokener *tokener;
	struct emu_fields fields;
	size_t number; /* of the line */
	bool begun;
};

/* NULL unless all of @text is one value. */
static struct json_object *parse(struct reader *reader, const char *text, size_t length)
{
	struct json_object *json;

	if (length > INT_MAX)
		return NULL;
	json_tokener_reset(reader->tokener);
	json = json_tokener_parse_ex(reader->tokener, text, length);
	if (json_tokener_get_parse_end(reader->tokener) == length)
		return json;
	json_object_put(json);
	return NULL;
}

static int add(struct reader *reader, const char *text, size_t length)
{
	struct json_object *json;
	int err;

	if (emu_fields_scan(&reader->fields, text, length))
		return emu_record_add(reader->record, &reader->fields);
	json = parse(reader, text, length);
	emu_fields_from_json(&reader->fields, json);
	err = emu_record_add(reader->record, &reader->fields);
	json_object_put(json);
	return err;
}

/* When one writer dies in mid-line, the next line that is appended continues it. */
static int salvage(struct reader *reader, const char *text, size_t length)
{
	const char *rest = memmem(text + 1, length - 1, LINE_START, strlen(LINE_START));

	if (!reader->record->nr_damaged++)
		reader->record->first_damaged = reader->number;
	return rest ? add(reader, rest, text + length - rest) : 0;
}

static int begin(struct reader *reader, const char *text, size_t length, char why[EMU_WHY_MAX])
{
	struct json_object *json = parse(reader, text, length);
	int err;

	emu_fields_from_json(&reader->fields, json);
	err = emu_record_begin(reader->record, &reader->fields, why);
	json_object_put(json);
	reader->begun = true;
	return err;
}

static int read_line(struct reader *reader, const char *line, size_t size, char why[EMU_WHY_MAX])
{
	const char *text = strncmp(line, BOM, strlen(BOM)) ? line : line + strlen(BOM);
	size_t length = line + size - text;
	int err;

	reader->number++;
	if (strspn(text, BLANKS) == length)
		return 0;
	if (!reader->begun)
		return begin(reader, text, length, why);
	err = add(reader, text, length);
	if (err == -EINVAL && text[length - 1] == '\n')
		err = salvage(reader, text, length);
	if (err == -EEXIST)
		return emu_refuse(why, "a second run starts on line %zu; a record holds one",
				  reader->number);
	return err == -ENOMEM ? emu_refuse(why, "out of memory") : 0;
}

static int read_lines(struct reader *reader, FILE *file, char why[EMU_WHY_MAX])
{
	char *line = NULL;
	size_t room = 0;
	ssize_t size;
	int err = 0;

	while (!err && (size = getline(&line, &room, file)) > 0)
		err = read_line(reader, line, size, why);
	if (!err && !feof(file))
		err = emu_refuse(why, "cannot read it: %m");
	if (!err && !reader->begun)
		err = emu_refuse(why, "it is empty: the run ended before anything was recorded");
	free(line);
	return err;
}

static int compare_issues(const void *a, const void *b)
{
	const struct emu_record_op *x = a, *y = b;

	if (x->issue != y->issue)
		return x->issue > y->issue ? 1 : -1;
	return (x->start > y->start) - (x->start < y->start);
}

int emu_record_read(struct emu_record *record, FILE *file, char why[EMU_WHY_MAX])
{
	struct reader reader = { .record = record, .tokener = json_tokener_new() };
	int err;

	*record = (struct emu_record){ 0 };
	emu_config_init(&record->config);
	if (!reader.tokener)
		return emu_refuse(why, "out of memory");
	emu_fields_init(&reader.fields);
	err = read_lines(&reader, file, why);
	json_tokener_free(reader.tokener);
	if (err)
		return err;
	if (emu_find_gpu_waits(record))
		return emu_refuse(why, "out of memory");
	emu_sort_nearly_sorted(record->ops, record->nr_ops, sizeof(*record->ops), compare_issues);
	record->nr_waits = emu_cover_merge(record->waits, record->nr_waits);
	return 0;
}

void emu_record_free(struct emu_record *record)
{
	for (size_t i = 0; i < record->nr_arguments; i++)
		free(record->command[i]);
	free(record->command);
	free(record->version);
	for (size_t i = 0; i < record->nr_changes; i++)
		free(record->changes[i].text);
	free(record->changes);
	for (size_t i = 0; i < record->nr_faults; i++)
		free(record->faults[i].text);
	free(record->faults);
	for (size_t i = 0; i < record->nccl.nr_overrides; i++)
		free(record->nccl.overrides[i]);
	free(record->nccl.overrides);
	free(record->nccl.version);
	free(record->nccl.kernels);
	free(record->nccl.brackets);
	free(record->engine);
	free(record->mode);
	free(record->torch);
	free(record->ops);
	free(record->waits);
	free(record->updates);
	free(record->stages);
	free(record->crowdings);
	free(record->pids);
	free(record->exit_reason);
	emu_notes_free(&record->notes);
	emu_config_free(&record->config);
}
