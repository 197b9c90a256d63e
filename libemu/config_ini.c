// SPDX-License-Identifier: MIT
/* A configuration from and to an INI file. */
#include "libemu/config_private.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/ini.h"

#define MAX_ERRORS 200 /* beyond this it is some other kind of file */

struct reader {
	struct emu_config *config;
	const char *path;
	FILE *errors;
	int nr_errors;

	char origin[PATH_MAX + 16]; /* "path:line" */
	unsigned int section_line;  /* 0 before the first section */
	struct emu_section section;

	/* The line of this file that set each, or 0. */
	unsigned int option_line[EMU_NR_GLOBAL_OPTIONS];
	unsigned int rank_line[EMU_NR_PEER_OPTIONS][EMU_MAX_WORLD];
	struct emu_change claims[EMU_MAX_CHANGES]; /* whose value is that line */
	size_t nr_claims;
};

static int read_section(struct reader *reader, const struct emu_ini_line *line)
{
	reader->section_line = line->number;
	return emu_config_enter(reader->config, line->section, &reader->section, reader->origin,
				reader->errors);
}

/* Between layers the later one wins. Within a file, saying it twice is a mistake. */
static int claim_option(struct reader *reader, int id, unsigned int number)
{
	if (reader->option_line[id])
		return emu_complain(reader->errors, reader->origin, "%s is already set on line %u",
				    emu_option_key(id), reader->option_line[id]);
	reader->option_line[id] = number;
	return 0;
}

static int claim_ranks(struct reader *reader, int id, unsigned int number)
{
	unsigned int *rank_line = reader->rank_line[id - EMU_NR_GLOBAL_OPTIONS];
	int count = 0;

	for (int64_t rank = reader->section.first; rank <= reader->section.last; rank++) {
		if (!rank_line[rank])
			rank_line[rank] = number;
		else if (!count)
			count = emu_complain(
				reader->errors, reader->origin,
				"the %s of peer %" PRId64
				" is already set on line %u; ranges in one file may not overlap",
				emu_option_key(id), rank, rank_line[rank]);
	}
	return count;
}

static int claim_change(struct reader *reader, int id, unsigned int number)
{
	const struct emu_section *section = &reader->section;
	const struct emu_change claim = { section->at_ns, section->first, section->last, id,
					  number };

	for (size_t i = 0; i < reader->nr_claims; i++)
		if (!memcmp(&reader->claims[i], &claim, offsetof(struct emu_change, value)))
			return emu_complain(reader->errors, reader->origin,
					    "%s is already set on line %" PRId64,
					    emu_option_key(id), reader->claims[i].value);
	if (reader->nr_claims < EMU_MAX_CHANGES)
		reader->claims[reader->nr_claims++] = claim;
	return 0;
}

/* A path in a file counts from the file's folder. */
static const char *locate(const struct reader *reader, int id, const char *value, char *room,
			  size_t size)
{
	const char *slash = strrchr(reader->path, '/');

	if (!emu_options[id].type->path || !slash || !*value || *value == '/')
		return value;
	snprintf(room, size, "%.*s/%s", (int)(slash - reader->path), reader->path, value);
	return room;
}

static int read_setting(struct reader *reader, const struct emu_ini_line *line)
{
	char why[EMU_WHY_MAX], path[PATH_MAX];
	int id, count;

	if (reader->section_line && !reader->section.name)
		return 0; /* its header has been reported */
	id = emu_option_find(reader->section.name, line->key, why);
	if (id < 0)
		return emu_complain(reader->errors, reader->origin, "%s", why);
	if (reader->section_line && reader->section.at_ns != EMU_AUTO)
		count = claim_change(reader, id, line->number);
	else if (id < EMU_NR_GLOBAL_OPTIONS)
		count = claim_option(reader, id, line->number);
	else
		count = claim_ranks(reader, id, line->number);
	return count + emu_config_apply(reader->config, &reader->section, id,
					locate(reader, id, line->value, path, sizeof(path)),
					reader->origin, reader->errors);
}

static bool read_line(const struct emu_ini_line *line, void *context)
{
	struct reader *reader = context;

	snprintf(reader->origin, sizeof(reader->origin), "%s:%u", reader->path, line->number);
	if (reader->nr_errors >= MAX_ERRORS) {
		reader->nr_errors +=
			emu_complain(reader->errors, reader->origin,
				     "too many errors; the rest of the file is not read");
		emu_config_excuse_world(reader->config);
		return false;
	}
	if (line->fault) {
		reader->nr_errors +=
			emu_complain(reader->errors, reader->origin, "%s", line->fault);
		emu_config_excuse_world(reader->config);
	}
	if (line->section)
		reader->nr_errors += read_section(reader, line);
	if (line->key)
		reader->nr_errors += read_setting(reader, line);
	return true;
}

int emu_config_read(struct emu_config *config, const char *path, FILE *errors)
{
	struct reader *reader = calloc(1, sizeof(*reader));
	char why[EMU_WHY_MAX];
	int count;

	if (!reader)
		return emu_complain(errors, path, "out of memory");
	reader->config = config;
	reader->path = path;
	reader->errors = errors;
	if (emu_ini_walk(path, read_line, reader, why)) {
		reader->nr_errors += emu_complain(errors, path, "%s", why);
		emu_config_excuse_world(config);
	}
	count = reader->nr_errors;
	free(reader);
	return count;
}

struct printer {
	FILE *out;
	char section[EMU_SECTION_MAX];
};

static int print_setting(const char *section, const char *key, const char *value, void *context)
{
	struct printer *printer = context;

	if (strcmp(section, printer->section) != 0) {
		fprintf(printer->out, "%s[%s]\n", *printer->section ? "\n" : "", section);
		snprintf(printer->section, sizeof(printer->section), "%s", section);
	}
	fprintf(printer->out, "%s = %s\n", key, value);
	return 0;
}

void emu_config_print(const struct emu_config *config, FILE *out)
{
	struct printer printer = { .out = out };

	emu_config_visit(config, print_setting, &printer);
}
