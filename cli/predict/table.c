// SPDX-License-Identifier: MIT
#include "cli/predict/table.h"

#include <math.h>

#include "cli/cli.h"
#include "cli/predict/number.h"
#include "cli/report/text.h"
#include "libemu/array.h"
#include "libemu/spelling.h"

/* A key's column has the key's name, or this other one. */
static const char *const synonyms[][2] = {
	{ "chunks", "virtual_stages" },
	{ "zero", "zero_stage" },
	{ "sequence_parallel", "seq_parallel" },
	{ "framework", "stack" },
	{ "gpus", "world" },
};

static int column_of(const struct emu_csv *header, const char *name)
{
	const char *synonym = name;

	for (size_t i = 0; i < EMU_LENGTH(synonyms); i++)
		if (!strcmp(synonyms[i][0], name))
			synonym = synonyms[i][1];
	for (int column = 0; column < header->count; column++)
		if (emu_same_name(header->cells[column], name) ||
		    emu_same_name(header->cells[column], synonym))
			return column;
	return -1;
}

static bool is_header(const struct emu_csv *csv)
{
	static const char *const names[] = { "model",	     "layers",	    "hidden", "gpu", "gpus",
					     "global_batch", "micro_batch", "tp",     "pp",  "dp" };
	int known = 0;

	for (size_t i = 0; i < EMU_LENGTH(names); i++)
		known += column_of(csv, names[i]) >= 0;
	return known >= 2;
}

int table_open(struct table *table, const char *path, char why[EMU_WHY_MAX])
{
	int found = emu_csv_open(&table->csv, strcmp(path, "-") ? path : "/dev/stdin", why);

	table->csv.lenient = true;
	found = found ?: emu_csv_seek(&table->csv, is_header, why);
	table->header = table->csv;
	return found;
}

static void mark_read(const struct table *table, const char *name, bool read[EMU_CSV_COLUMNS])
{
	int column = column_of(&table->header, name);

	if (column >= 0)
		read[column] = true;
}

void table_say_unread(const struct table *table)
{
	static const char *const others[] = {
		"model",	  "gpu",	 "framework",		"gpus",
		"node_gbit_s",	  "iter_time_s", "derived_iter_time_s", "tokens_per_s_per_gpu",
		"tflops_per_gpu", "peak_mem_gb"
	};
	bool read[EMU_CSV_COLUMNS] = {};
	char *names;
	size_t size;
	FILE *out = must(open_memstream(&names, &size));

	for (const struct emu_key *key = emu_model_keys.keys; key->name; key++)
		if (key->kind != EMU_KEY_NAME)
			mark_read(table, key->name, read);
	for (const struct emu_key *key = emu_strategy_keys.keys; key->name; key++)
		mark_read(table, key->name, read);
	for (size_t i = 0; i < EMU_LENGTH(others); i++)
		mark_read(table, others[i], read);
	for (int column = 0; column < table->header.count; column++) {
		if (read[column] || !*table->header.cells[column])
			continue;
		fputs(ftell(out) ? ", " : "", out);
		put_text(out, table->header.cells[column], FOR_TERMINAL);
	}
	if (*close_text(out, &names))
		say("these columns have no effect: %s", names);
	free(names);
}

static const char *cell_of(const struct table *table, const char *name)
{
	return emu_csv_cell(&table->csv, column_of(&table->header, name));
}

static char *read_number(const struct table *table, const char *column, bool count, double most,
			 double *value)
{
	const char *cell = cell_of(table, column);

	*value = 0;
	if (!*cell || (parse_number(cell, table->csv.separator, count, value) && *value > 0 &&
		       *value <= most))
		return NULL;
	return count ? format_text("%s: \"%.40s\" is not a whole number from 1 to %.0f", column,
				   cell, most) :
		       format_text("%s: \"%.40s\" is not a positive number", column, cell);
}

char *table_number(const struct table *table, const char *column, double *value)
{
	return read_number(table, column, false, 1e9, value);
}

static char *read_keys(const struct table *table, const struct emu_keys *keys, void *object)
{
	for (const struct emu_key *key = keys->keys; key->name; key++) {
		const char *cell = cell_of(table, key->name);
		char why[EMU_WHY_MAX], whole[NUMBER_MAX];
		double value;

		if (!*cell || key->kind == EMU_KEY_NAME)
			continue;
		if (parse_number(cell, table->csv.separator, true, &value) && fabs(value) < 1e18) {
			snprintf(whole, sizeof(whole), "%.0f", value);
			cell = whole;
		}
		if (emu_key_parse(key, object, cell, why))
			return format_text("%s", why);
	}
	return NULL;
}

/* A row that has its own shape may call its model anything. */
static char *read_model(const struct table *table, struct catalog *catalog, struct emu_model *model)
{
	const char *name =
		*cell_of(table, "model") ? cell_of(table, "model") : catalog->request->model;
	bool shaped =
		*cell_of(table, "layers") && *cell_of(table, "hidden") && *cell_of(table, "heads");
	char *error = NULL;

	emu_keys_init(&emu_model_keys, model);
	if (name && !shaped)
		error = catalog_model(catalog, name, model);
	else if (name)
		snprintf(model->name, sizeof(model->name), "%s", name);
	request_override(catalog->request, &emu_model_keys, model, 0);
	return error ?: read_keys(table, &emu_model_keys, model);
}

/* Rates are mostly whole, so 1.600 is sooner 1600 than 1.6, except between commas. */
static char *read_rate(const struct table *table, double *gigabits)
{
	double whole;
	bool count =
		table->csv.separator != ',' &&
		parse_number(cell_of(table, "node_gbit_s"), table->csv.separator, true, &whole);

	return read_number(table, "node_gbit_s", count, 1e6, gigabits);
}

static char *check_width(const struct table *table)
{
	for (int column = table->header.count; column < table->csv.count; column++)
		if (*table->csv.cells[column])
			return format_text("the row has %d cells, and the header %d",
					   table->csv.count, table->header.count);
	return NULL;
}

char *table_job(const struct table *table, struct catalog *catalog, struct description *description)
{
	const struct request *request = catalog->request;
	const char *gpu = cell_of(table, "gpu"), *stack = cell_of(table, "framework");
	double world = 0, gigabits = 0;
	char *error;

	*description = (struct description){ .gpu = *gpu ? gpu : request->gpu,
					     .stack = *stack ? stack : request->stack,
					     .wishes = request->wishes };
	error = check_width(table) ?: read_model(table, catalog, &description->model);
	error = error ?: read_keys(table, &emu_strategy_keys, &description->wishes);
	error = error ?: read_number(table, "gpus", true, EMU_MAX_WORLD, &world);
	error = error ?: read_rate(table, &gigabits);
	if (error)
		return error;
	if (!description->gpu || description->wishes.global_batch == EMU_AUTO)
		return format_text("%s is missing", description->gpu ? "global_batch" : "gpu");
	description->world = (int64_t)world;
	description->node_bits_per_s = 1e9 * gigabits;
	return catalog_resolve(catalog, description, EMU_AUTO);
}
